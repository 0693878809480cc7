"""Making the Tab key follow the layout. Qt's own order is that in which the controls were made."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget


def follow_layout(window: QWidget) -> None:
    for earlier, later in pairwise(_controls(window)):
        QWidget.setTabOrder(earlier, later)


def _controls(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    """Yields the shown controls that take the focus by Tab, in reading order."""
    if isinstance(part, QLayout):
        for item in filter(None, map(part.itemAt, range(part.count()))):
            yield from _controls(item.widget() or item.layout())
    elif part and not part.isHidden():
        if part.focusPolicy().value & Qt.FocusPolicy.TabFocus.value:
            yield part
        if isinstance(part, QScrollArea):
            yield from _controls(part.widget())
        elif part.layout() or part.focusPolicy() != Qt.FocusPolicy.NoFocus:
            yield from _controls(part.layout())
        else:  # it places its children itself
            for child in part.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
                yield from _controls(child)
