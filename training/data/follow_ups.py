"""Follow-ups that change one number or one column of an earlier formula."""

import re
from random import Random

from training.data.grammar import choose
from training.data.slots import Language, Slots

_WINDOW = re.compile(r"(?<=, )\d+(?=\))")
_ONLY_WINDOW = {
    "en": "[make it|make that|use|try|change it to|change the window to|set the lookback to|what about|"
    "same but|now with|go with|shorten it to|extend it to|no, I meant|same thing over] "
    "NEW [days|days|bars|sessions][| instead| please]|"
    "[window|lookback|period] [|= |of |should be ]NEW|NEW-day [version|window|instead]|"
    "NEW days[, not OLD| instead of OLD|]",
    "zh": "[改成|换成|用|改为|试试|窗口改成|周期换成|缩短到|拉长到|窗口用]NEW[天|日|个交易日][|吧|试试]|"
    "[窗口|周期|参数][改为|设为|调到]NEW|不是OLD[天|日]，是NEW[天|日]",
}
_ONE_WINDOW = {
    "en": "[change|switch|turn] [the |]OLD [to|into] NEW|[use |]NEW [days |]instead of OLD|"
    "replace [the |]OLD[-day| days|] with NEW|the OLD should be NEW",
    "zh": "[把|]OLD[日|天|][改成|换成|改为]NEW[日|天]|用NEW[日|天]代替OLD[日|天]",
}
_COLUMN = {
    "en": "use NEW [instead of|rather than|not] OLD|[replace|swap] OLD [with|for] NEW|"
    "[same|do it|now] [on|with|for] NEW[| instead]",
    "zh": "[把|]OLD[换成|改成]NEW|[用|改用]NEW[|算|试试]|不要OLD，用NEW",
}
_COLUMNS = {
    "close": ("the close", "收盘价"),
    "open": ("the open", "开盘价"),
    "high": ("the high", "最高价"),
    "low": ("the low", "最低价"),
    "volume": ("volume", "成交量"),
    "amount": ("dollar volume", "成交额"),
    "turnover": ("turnover rate", "换手率"),
    "vwap": ("vwap", "vwap"),
}
_KIN = (("close", "open", "high", "low", "vwap"), ("volume", "amount", "turnover"))


def follow_up(earlier: str, language: Language, random: Random) -> tuple[str, str] | None:
    """The words, and the formula that they lead to."""
    windows = sorted(set(_WINDOW.findall(earlier)) - {"0", "1", "2"})
    columns = [name for name in _COLUMNS if re.search(rf"\b{name}\b", earlier)]
    if windows and random.random() < 0.75:
        old, new = random.choice(windows), str(Slots(random, language).value("n"))
        wording = _ONLY_WINDOW if len(windows) == 1 and random.random() < 0.85 else _ONE_WINDOW
        words, edited = (old, new), re.sub(rf"(?<=, ){old}(?=\))", new, earlier)
    elif len(columns) == 1:
        old, wording = columns[0], _COLUMN
        new = random.choice(next(kin for kin in _KIN if old in kin))
        words, edited = [_COLUMNS[name][language == "zh"] for name in (old, new)], re.sub(rf"\b{old}\b", new, earlier)
    else:
        return None
    said = choose(wording[language], random).replace("OLD", words[0]).replace("NEW", words[1])
    return (said, edited) if old != new else None
