"""Colours and type: dark and calm, to be read from two metres."""

import enum
import re

from PyQt6.QtGui import QColor

import relook_assets
from relook.report.style import ALERT_COLOUR, OUTLINE_COLOUR

OUTLINE, ALERT = QColor(*OUTLINE_COLOUR), QColor(*ALERT_COLOUR)
SHADOW, CORNERS = QColor(0, 0, 0, 150), QColor(255, 255, 255, 130)
TEXT, QUIET, RAISED, GROUND = map(QColor, ("#e6edf3", "#9aa5b1", "#262c34", "#0d1117"))
DESIGN_SIZE = (1366, 768)  # everything grows with a larger window


class Tone(enum.StrEnum):
    """Only GOOD may be taken to mean that nothing was found."""

    GOOD = "good"
    PLAIN = "plain"
    OFF = "off"
    WARNING = "warning"
    BAD = "bad"


# Background and text.
TONES = {
    Tone.GOOD: ("#0c2f2c", OUTLINE.name()),
    Tone.PLAIN: (RAISED.name(), TEXT.name()),
    Tone.OFF: ("#46597a", "#ffffff"),
    Tone.WARNING: (ALERT.name(), GROUND.name()),
    Tone.BAD: ("#b3202c", "#ffffff"),
}

_STYLE = f"""
* {{ color: {TEXT.name()}; font-size: 15px; }}
QMainWindow, QDialog, QScrollArea, #list {{ background: {GROUND.name()}; border: none; }}
#column {{ min-width: 330px; max-width: 330px; }}
#state {{ font-size: 26px; font-weight: 600; padding: 9px 12px; border-radius: 8px; }}
#headline {{ font-size: 34px; font-weight: 600; }}
#phase {{ font-size: 22px; font-weight: 600; }}
#timer {{ font-size: 34px; font-weight: 600; }}
#recording {{ color: #ff8088; font-size: 15px; font-weight: 600; }}
#hint {{ color: {QUIET.name()}; font-size: 15px; }}
#quiet {{ color: {QUIET.name()}; font-size: 13px; }}
#heading {{ color: {QUIET.name()}; font-size: 13px; font-weight: 600; padding-top: 6px; }}
#notice {{ color: {ALERT.name()}; font-size: 16px; }}
#message {{ font-size: 16px; }}
#title {{ font-size: 17px; font-weight: 600; }}
#key {{ background: {RAISED.name()}; border-radius: 5px; padding: 3px 8px; font-weight: 600; }}
#key, #meaning {{ font-size: 16px; }}
QKeySequenceEdit {{ min-width: 110px; }}
#card, #box {{ background: #161b22; border: 2px solid #161b22; border-radius: 8px; padding: 7px; }}
#box[roomy="true"] {{ padding: 18px; min-width: 400px; max-width: 400px; }}
#sheet {{ background: #161b22; border: 2px solid #56616d; border-radius: 8px; padding: 2px; }}
#card[chosen="true"] {{ border-color: #56616d; }}
#card[alert="true"], #offer {{ background: #2b2109; border: 2px solid {ALERT.name()}; border-radius: 8px; }}
#offer {{ padding: 6px; }}
#card[large="true"] #title, #card[large="true"] #detail {{ font-size: 19px; }}
#thumbnail {{ min-width: 92px; max-width: 92px; min-height: 76px; max-height: 76px; }}
#picture {{ min-height: 170px; max-height: 170px; }}
#marks {{ min-height: 26px; max-height: 26px; font-size: 13px; }}
#timeline {{ min-height: 44px; max-height: 44px; font-size: 12px; }}
QPushButton, QComboBox, QLineEdit {{
    background: {RAISED.name()}; border: none; border-radius: 6px; padding: 7px 12px;
}}
QPushButton:hover, QPushButton:focus {{ background: #3a424d; }}
QPushButton:checked, #primary {{ background: {OUTLINE.name()}; color: {GROUND.name()}; font-weight: 600; }}
QPushButton:disabled {{ color: #56616d; }}
#small {{ font-size: 13px; padding: 4px 6px; }}
#play {{ min-width: 48px; }}
QComboBox QLineEdit {{ padding: 0; }}
QComboBox::drop-down {{ border: none; width: 24px; }}
QComboBox::down-arrow {{ image: url("{{arrow}}"); width: 12px; height: 12px; }}
QCheckBox {{ spacing: 8px; }}
QCheckBox::indicator {{ width: 14px; height: 14px; border: 2px solid {QUIET.name()}; border-radius: 4px; }}
QCheckBox::indicator:checked {{ background: {OUTLINE.name()}; border-color: {OUTLINE.name()}; }}
QAbstractItemView, QMenu, QToolTip, QHeaderView::section {{ background: {RAISED.name()}; border: none; }}
QListWidget {{ background: transparent; }}
QListWidget::item, QMenu::item {{ padding: 6px 10px; border-radius: 5px; }}
QAbstractItemView::item:selected, QListWidget::item:hover, QMenu::item:selected {{
    background: #3a424d; color: white;
}}
QScrollBar:vertical {{ background: {GROUND.name()}; width: 8px; }}
QScrollBar::handle:vertical {{ background: #3a424d; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
""" + "".join(f'#state[tone="{tone}"] {{ background: {b}; color: {c}; }}\n' for tone, (b, c) in TONES.items())


def scale_for(width: int, height: int) -> float:
    """In steps, so that dragging the window's edge does not restyle it at every pixel."""
    return max(int(8 * min(width / DESIGN_SIZE[0], height / DESIGN_SIZE[1]) + 0.5) / 8, 0.875)


def style(scale: float) -> str:
    """The style sheet, with every length multiplied by `scale`."""
    scaled = re.sub(r"(\d+)px", lambda size: f"{round(int(size[1]) * scale)}px", _STYLE)
    return scaled.replace("{arrow}", relook_assets.ARROW.as_posix())
