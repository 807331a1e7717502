"""What people do to a request."""

import re
from random import Random

from training.data.grammar import choose
from training.data.slots import Language

# Words that the vocabulary lacks, so that the model learns to read past its placeholder.
_FILLERS = ("那种", "咱们", "老板", "所谓", "策略", "纯粹")
_WINDOW = {
    "en": r"(\d+)-day (?!window)| (?:over|in) the (?:last|past) (\d+) (?:days|sessions|bars)",
    "zh": r"(?:过去|最近|近)(\d+)(?:日|天|个交易日)[内中里]?的?|(\d+)(?:日|天)",
}
_WINDOW_APART = {
    "en": "REST, [#-day window|# days|window #|lookback #|over # days|n=#|using # days|on a #-day window|last # days]|"
    "REST[ (# days)| (#)|. Window: # days|. Use a #-day lookback|; window of # bars|, computed over # sessions]|"
    "[over the last # days,|using a #-day window,|with a #-day lookback:|look back # days and take|"
    "for the past # days,] REST",
    "zh": "REST，[窗口#天|#日|周期#|N=#|回看#天|按#天算|窗口期为#个交易日|取#天|用最近#天的数据|参数#]|REST（#日）|"
    "[过去#天，|以#日为窗口，|回看#天，|在最近#个交易日里，|#天窗口，]REST",
}
_WINDOWS_APART = {
    "en": "REST, [both|all|each] [over # days|on a #-day window|# days|using # days]|"
    "REST[, same #-day window|. All windows #]",
    "zh": "REST，[都用#天|窗口都是#日|均为#日|窗口均取#]",
}
# "Three-month momentum, 63 days" reaches the model with one number twice.
_WINDOW_AGAIN = {"en": " (# days)|, use # trading days|, i.e. # bars", "zh": "（#日）|，按#个交易日算"}
# Without its window beside it, such a word would mean today's value.
_FIXED_IN_PLACE = (
    r"-day (?:\w+ )?(?:return|high|low|change|lag|range|gain|move)|return (?:over|in)|"
    r"ago|week|month|year|prior|previous|"
    r"[日天内中里的](?:收益率?|涨跌?幅|最[高低]价)(?![的标均波偏峰与和])|前|滞后|[周月年]|连|日线"
)
# What people drop or add without changing the meaning: a pattern, and what one match of it may become.
_SLIPS = {
    "en": (
        (r", (?=divided|over|scaled|normalized|averaged|ranked|then|else|otherwise)", " "),
        (r" of (?=(?:the )?(?:close|volume|returns|daily))", "[ | of the stock's | of each stock's | for ]"),
        (r"(?<=\d-day )(?=average|mean|st|corr|max|min|sum|median|vola|skew)", "[rolling |trailing ]"),
        (r"\bdivided by\b", "[over|/|div by|as a ratio to|then divided by]"),
        (r"\bminus(?= (?:the|its) )", "[less|-|net of]"),
        (r"\bits(?= \d)", "[the|their|its own|the stock's]"),
        (r"(?<=, )(?=[a-z]+ed )", "[then |and |and then |all ]"),
        (r"^", "[so |ok |hi, |um |basically |plain |simple |the usual |classic |need |want ]"),
    ),
    "zh": (
        (r"的(?=[均标平最中方偏峰相])", ""),
        (r"，(?=再|然后|取|否则)", "[| ]"),
        (r"再", "[然后|然后再|接着|]"),
        (r"与", "[和|跟|同]"),
        (r"除以", "[比上|/|去除以]"),
        (r"之比", "[的比值|比值|的比]"),
        (r"之差", "[的差|的差值|差值]"),
        (r"^(?=收盘|成交|日收益)", "[个股|股票的|每只股票的|每天的]"),
    ),
}


def roughened(text: str, language: Language, random: Random) -> str:
    text = _with_window_apart(" ".join(text.split()), language, random)
    for pattern, wording in _SLIPS[language]:
        if random.random() < (0.03 if pattern == "^" else 0.12):
            text = re.sub(pattern, choose(wording, random), text, count=1)
    if language == "zh" and random.random() < 0.07:
        place = random.choice([0, len(text), *(mark.end() for mark in re.finditer("[，的]", text))])
        return text[:place] + random.choice(_FILLERS) + text[place:]
    if language == "en" and random.random() < 0.05 and (words := re.findall(r"\b[a-z]{6,}\b", text)):
        word = random.choice(words)
        return text.replace(word, misspelt(word, random), 1)
    return text


def _with_window_apart(text: str, language: Language, random: Random) -> str:
    """Sometimes move the only window to one end: "mean of x over 9 days" becomes "mean of x, 9-day window"."""
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 1 and re.search(_WINDOW[language], text) and random.random() < 0.03:
        return text + choose(_WINDOW_AGAIN[language], random).replace("#", numbers[0])
    if len(set(numbers)) != 1 or re.search(_FIXED_IN_PLACE, text):
        return text
    found = re.search(_WINDOW[language], text)
    if not found or re.search(r"\d", rest := re.sub(_WINDOW[language], "", text)):
        return text
    if random.random() > (0.2 if len(numbers) == 1 else 0.45):
        return text
    wordings = _WINDOWS_APART if len(numbers) > 1 and random.random() < 0.6 else _WINDOW_APART
    return choose(wordings[language], random).replace("#", numbers[0]).replace("REST", rest)


def misspelt(word: str, random: Random) -> str:
    if len(word) < 4:
        return word
    i = random.randrange(1, len(word) - 2)
    return word[:i] + random.choice(("", word[i] * 2, word[i + 1] + word[i])) + word[i + 1 + (random.random() < 0.3) :]
