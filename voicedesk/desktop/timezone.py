"""The machine's time zone, which may change while the program runs."""

import logging
import sys
import time
from datetime import datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfoNotFoundError

# At each look-up, tzlocal would print a warning about a stale /etc/timezone, which it rightly ignores.
logging.getLogger("tzlocal").addHandler(logging.NullHandler())


def reload_zone() -> None:
    """Makes `datetime`'s local times follow the machine. The C library keeps the zone that it first read."""
    if sys.platform != "win32":
        time.tzset()


def local_zone() -> tzinfo:
    """The zone as it is now, with its rules for summer time."""
    reload_zone()
    return _zone(time.tzname, time.timezone, int(time.monotonic()))


@lru_cache(maxsize=1)
def _zone(*_cache_key: object) -> tzinfo:
    """Looks the zone up. That reads several files and is needed often, so it is cached for a second."""
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except ZoneInfoNotFoundError:  # TZ holds a rule such as "CET-1CEST", and no zone's name
        return datetime.now().astimezone().tzinfo  # type: ignore[return-value]
