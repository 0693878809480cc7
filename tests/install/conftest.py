from tests.support.store_fixtures import hub, store, toy, weights  # noqa: F401
