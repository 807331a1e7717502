"""Follow-ups that change one or two things in an earlier formula, whatever that formula is."""

import re
from collections.abc import Callable
from random import Random

from training.data.grammar import choose
from training.data.slots import Language, Slots

Edit = tuple[str, str] | None
"""The words, and the formula that they lead to."""

_WINDOW = re.compile(r"(?<=, )\d+(?=\))")
_THRESHOLD = re.compile(r"(?:(?<=[<>=] )|(?<=[<>=] -)|(?<=\(1 [-+] ))\d+(?:\.\d+)?(?![\d.]| [-+])")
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
_BY_ROLE = {
    "en": "[make|set] the ROLE [one|window|leg|side|lookback] NEW[| days]|"
    "the ROLE [window|one|leg] [should be|goes to] NEW|"
    "[use |]NEW [days |]for the ROLE [one|window|leg]",
    "zh": "[把|]ROLE[改成|换成|改为|用|调到]NEW[天|日|]",
}
_ROLES = {
    "en": ("[short|shorter|fast]", "[long|longer|slow]"),
    "zh": ("[短的那个|短周期|短窗口|快线]", "[长的那个|长周期|长窗口|慢线]"),
}
_LEVEL = {
    "en": "[make it|make the threshold|set the cutoff to|move the bar to|change the threshold to|try|use] NEW|"
    "OLD is too [strict|loose|much], [use|try|make it|go with] NEW|NEW [instead of|rather than|not] OLD",
    "zh": "[阈值|门槛|标准][改成|调到|设为]NEW|OLD[太严了|太松了|不合适]，[改成|用|换成]NEW|[把|]OLD[改成|换成]NEW",
}
_RESCALED = {
    0.5: {
        "en": "halve THING|cut THING in half|make THING half [as big|of what it is]|[use|try] half THING",
        "zh": "[把|]THING[减半|砍半|缩小一半|减少一半|改成原来的一半|砍掉一半|只要一半]",
    },
    2: {
        "en": "double THING|make THING twice [as big|what it is]|[use|try] twice THING|try doubling THING",
        "zh": "[把|]THING[翻倍|加倍|翻一倍|扩大一倍|增加一倍|放大一倍|变成原来的两倍|翻一番]",
    },
    3: {"en": "triple THING|make THING three times as big", "zh": "[把|]THING[变成|改成|放大到][原来的|]三倍"},
}
_THINGS = {
    "window": {"en": "the [window|lookback|period|horizon|number of days]", "zh": "[窗口|周期|回看期|天数|窗口长度]"},
    "windows": {"en": "[both|all the|the] [windows|lookbacks|periods]", "zh": "[两个|所有|各个][窗口|周期]都"},
    "role": {"en": "the ROLE [window|one|leg|lookback]", "zh": "ROLE"},
    "threshold": {"en": "the [threshold|cutoff|bar]", "zh": "[阈值|门槛]"},
}
_SWAP = {
    "en": "use NEW [instead of|rather than|not] OLD|[replace|swap] OLD with NEW|"
    "[switch to|use|go with] NEW[| instead]|"
    "[same|do it|now] with NEW[| instead]|no, I [meant|wanted] NEW[|, not OLD]",
    "zh": "[把|]OLD[换成|改成]NEW|[用|改用]NEW[|算|试试]|不要OLD，用NEW|不对，[我说的是|应该是]NEW[|，不是OLD]",
}
_KIN = (
    {
        "close": ("the close", "收盘价"),
        "open": ("the open", "开盘价"),
        "high": ("the high", "最高价"),
        "low": ("the low", "最低价"),
        "vwap": ("vwap", "vwap"),
    },
    {"volume": ("volume", "成交量"), "amount": ("dollar volume", "成交额"), "turnover": ("turnover rate", "换手率")},
    {
        "ts_mean": ("the [mean|average|simple average]", "[均值|平均|简单平均]"),
        "ts_median": ("the median", "中位数"),
        "ema": ("[an EMA|an exponential average]", "[EMA|指数平均]"),
        "ts_sum": ("the [sum|total]", "[求和|总和]"),
        "ts_std": ("the standard deviation", "标准差"),
        "ts_max": ("the maximum", "最大值"),
        "ts_min": ("the minimum", "最小值"),
    },
    {"rank": ("[a|the] rank", "排名"), "zscore": ("a z-score", "[标准化|z分数]")},
    {"ts_corr": ("correlation", "相关系数"), "ts_cov": ("covariance", "协方差")},
)
_WRAPPERS = {
    "-@": ("[and |then |]flip the sign|negate it", "[再|然后|]取负|方向反过来"),
    "rank(@)": ("[then |]rank it[| across stocks]", "[再|最后|][做截面排名|排个名]"),
    "zscore(@)": ("[then |]z-score it[| across stocks]", "[再|最后|][做截面标准化|标准化一下]"),
    "neutralize(@, sector)": ("[make it|then] sector neutral", "[再|最后|][做|]行业中性化"),
    "delay(@, 1)": ("lag it [by |]a day", "[再|]滞后一天"),
}
_REMARKS = {
    "en": "@|@|@|[ok|good|hmm|nice|thanks|close|not quite|too noisy|looks fine|actually], @|"
    "@[, keep everything else|, same otherwise|, leave the rest|, and see if that helps]",
    "zh": "@|@|@|[好的|不错|嗯|太噪了|效果一般|差不多]，@|@，[其他不变|别的不动|其余照旧|看看效果]",
}


def follow_up(earlier: str, language: Language, random: Random) -> Edit:
    kinds: list[Callable[[str, Language, Random], Edit]] = [_window, _threshold, _swap] * 2 + [_rescale]
    random.shuffle(kinds)
    said, formula, first = list[str](), earlier, None
    for kind in dict.fromkeys(kinds):
        second = random.random() < 0.2 and _rescale not in (kind, first)  # Both would be about one number.
        if (not said or second) and (edit := kind(formula, language, random)):
            said, formula, first = [*said, edit[0]], edit[1], kind
    if said and random.random() < 0.2 and not re.search(r"[<>=]|^-|^rank|^zscore|^neutralize", formula):
        wrapper = random.choice(list(_WRAPPERS))
        said.append(choose(_WRAPPERS[wrapper][language == "zh"], random))
        formula = wrapper.replace("@", f"({formula})")
    words = ("，" if language == "zh" else random.choice((", ", " and "))).join(said)
    return (choose(_REMARKS[language], random).replace("@", words), formula) if said and formula != earlier else None


def _said(wording: dict[str, str], old: str, new: str, language: Language, random: Random) -> str:
    return choose(wording[language], random).replace("OLD", old).replace("NEW", new)


def _windows(earlier: str) -> list[str]:
    """None where a last argument may be something else."""
    if re.search(r"top|bottom|halflife|\b(winsorize\w*|clip|between|max|min|where|ts_resid_sum)\(", earlier):
        return []
    return sorted(set(_WINDOW.findall(earlier)) - {"0", "1", "2"}, key=int)


def _window(earlier: str, language: Language, random: Random) -> Edit:
    windows = _windows(earlier)
    new = str(Slots(random, language).value("n"))
    if not windows or new in windows:
        return None
    old = random.choice(windows)
    wording = _ONLY_WINDOW if len(windows) == 1 and random.random() < 0.85 else _ONE_WINDOW
    is_long = old == windows[-1]
    if len(windows) == 2 and (int(new) > int(windows[not is_long])) == is_long and random.random() < 0.7:
        wording = _BY_ROLE
    said = _said(wording, old, new, language, random).replace("ROLE", choose(_ROLES[language][is_long], random))
    return said, re.sub(rf"(?<=, ){old}(?=\))", new, earlier)


def _threshold(earlier: str, language: Language, random: Random) -> Edit:
    found = [each for each in _THRESHOLD.finditer(earlier) if float(each[0]) not in (0, 1)]
    if len(found) != 1:
        return None
    old = float(found[0][0])
    new = float(f"{old * random.choice((0.4, 0.5, 0.6, 0.8, 1.2, 1.5, 2, 3)):.{1 + (old >= 10)}g}")
    if new == old or (old < 1 <= new):
        return None
    times = ("x", "倍")[language == "zh"] * earlier[found[0].end() :].startswith(" *")
    words = [f"{value * 100:.12g}%" if old < 0.5 and not times else f"{value:.12g}{times}" for value in (old, new)]
    edited = f"{earlier[: found[0].start()]}{new:.12g}{earlier[found[0].end() :]}"
    return _said(_LEVEL, words[0], words[1], language, random), edited


def _rescale(earlier: str, language: Language, random: Random) -> Edit:
    factor = random.choice((0.5, 0.5, 0.5, 2, 2, 2, 3))
    windows = _windows(earlier)
    levels = [each for each in _THRESHOLD.finditer(earlier) if float(each[0]) not in (0, 1)]
    is_long = random.random() < 0.5
    if len(levels) == 1 and random.random() < 0.5:
        thing, level = "threshold", levels[0]
        edited = f"{earlier[: level.start()]}{float(level[0]) * factor:.12g}{earlier[level.end() :]}"
    elif len(windows) in (1, 2):
        thing = "window" if len(windows) == 1 else random.choice(("windows", "role"))
        changed = [windows[is_long]] if thing == "role" else windows
        edited = _WINDOW.sub(lambda old: str(int(int(old[0]) * factor + 0.5)) if old[0] in changed else old[0], earlier)
    else:
        return None
    said = choose(_RESCALED[factor][language], random).replace("THING", choose(_THINGS[thing][language], random))
    return said.replace("ROLE", choose(_ROLES[language][is_long], random)), edited


def _swap(earlier: str, language: Language, random: Random) -> Edit:
    """A column or a statistic for one of its kin, where the formula has only one of them."""
    names = set(re.findall(r"\w+", earlier))
    if not (alone := [kin for kin in _KIN if len(names & kin.keys()) == 1]):
        return None
    kin = random.choice(alone)
    (old,) = names & kin.keys()
    new = random.choice([name for name in kin if name != old])
    words = [choose(kin[name][language == "zh"], random) for name in (old, new)]
    return _said(_SWAP, words[0], words[1], language, random), re.sub(rf"\b{old}\b", new, earlier)
