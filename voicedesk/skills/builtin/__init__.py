"""The built-in skills. Where two match a request equally well, the first in the list wins."""

from voicedesk.skills.builtin.about import About
from voicedesk.skills.builtin.arithmetic import Arithmetic
from voicedesk.skills.builtin.clipboard import Clipboard
from voicedesk.skills.builtin.clock.skill import Clock
from voicedesk.skills.builtin.control import Control
from voicedesk.skills.builtin.conversion import Conversion
from voicedesk.skills.builtin.declining import Declining
from voicedesk.skills.builtin.facts import Facts
from voicedesk.skills.builtin.files import Files
from voicedesk.skills.builtin.jobs import Jobs
from voicedesk.skills.builtin.lists.skill import Lists
from voicedesk.skills.builtin.media import Media
from voicedesk.skills.builtin.notes import Notes
from voicedesk.skills.builtin.opening import Opening
from voicedesk.skills.builtin.other_languages import OtherLanguages
from voicedesk.skills.builtin.safety import Safety
from voicedesk.skills.builtin.timers.skill import Timers
from voicedesk.skills.builtin.weather import Weather
from voicedesk.skills.skill import Skill

SKILLS: list[type[Skill]] = [
    Safety,
    Files,
    Control,
    Clock,
    Timers,
    Arithmetic,
    Conversion,
    Lists,
    Notes,
    Clipboard,
    Media,
    Weather,
    Facts,
    About,
    Jobs,
    Declining,
    Opening,
    OtherLanguages,
]
