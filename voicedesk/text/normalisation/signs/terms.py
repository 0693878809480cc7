"""Patterns for what stands beside a sign in a formula."""

NUMBER = r"(?:\p{Sc}?\.?\d|[¼-¾⅐-⅞∞√π])"
TERM_BEFORE = r"(?:[\d)%!²³¼-¾⅐-⅞]|[\W\d]\pL)"
TERM_AFTER = rf"(?:[-−]?(?:{NUMBER}|\pL(?![\pL'’]))|[(|])"
OPERATOR = r"[+*×÷=≈≠≤≥^]"
# A prime mark after a number. A quotation mark counts if no quotation is open.
PRIME = (
    r"(?:′′|[′″]|(?:''|[\"”](?<![\W--[.,!?]][\"“][\w$€£(][^\"“”\n]{0,110}.)"
    r"|['’](?<![\s(]['‘]\w(?:[^'‘’\n]|['’]\pL){0,55}.))(?![\w--x]))"
)
