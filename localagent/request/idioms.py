"""Turns of phrase that a word-for-word paraphrase would garble, put in the plain form that it keeps."""

import re

_LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
_SUM_OF_LETTERS = re.compile(r"(?<![\w'.])[ohlc] ?[-+*/<>]=? ?\(?[ohlc](?![\w'])", re.ASCII)
# 比昨天高 is "above yesterday", and would otherwise read as "yesterday's high".
_COMPARED = re.compile(
    r"(?<![占对相分之环同百类的])比(?![例率值重较上])([^,;。比了]{1,14}?)(?<![最新多])(?:还要|还|更|要|都)?"
    r"(?:(高|大|多|长)|低|小|少|短)(?=$|[,;。]|的(?:$|股|票|个股)|却|但|而)"
)
_PLAINER = [
    (re.compile(idiom), plain)
    for idiom, plain in {
        r"^(hi|hello)\b(?=$|,| (all|everyone|guys|there|folks)\b)( \w+)?": "",
        r"\b([a-z]+)_(?:t-1\b|\(t ?- ?1\))": r"yesterday \1",
        r"(?<=[a-z])_t\b(?! ?-\d|\^)": "",
        r"(\$?\d[\d.,]*(?:[%kmbx]|mm|bn)?)\+(?=$| [a-z])": r"at least \1",
        r"(\d[kmb]|\$[\d.,]+|million|billion|shares) an? (day|session)\b": r"\1 daily",
        # The verb, and not the turnover rate.
        r"\bturn(?= (it|this|that|them|these|the|an?|each|into|to|up|down|positive|negative|off|around)\b)": "turns",
        r"\b(full|whole|entire) (?=year|quarter)": "",
        r"\b(window )?length (?=\d)": "window ",
        r"(?<=[\d一二两三四五六七八九十几半])个(?=亿)": "",
        r"(?<![超不经高低穿有现通跳越大胜赢略])过(?=\d+(?:\.\d+)?[%万亿千])": "超过",
        r"(?<![之此以目当提先往向])前(?= ?\d+(?:\.\d+)?(?:%|名|只))": " top ",
        r"(?<![之以然最随往向])后(?= ?\d+(?:\.\d+)?(?:%|名|只))(?![^,;。]*[上下内])": " bottom ",
        r"(?<=\d)[两三四五六]条(?=均线)": "日",
    }.items()
]


def plainly(clause: str) -> str:
    """`clause` is in lower case and simplified characters."""
    if _SUM_OF_LETTERS.search(clause):
        clause = re.sub(r"(?<=\d)(?=[ohlc][-+])", "*", clause)
        clause = re.sub(r"(?<![\w'.])[ohlcv](?![\w'(])", lambda letter: _LETTERS[letter[0]], clause, flags=re.ASCII)
    for idiom, plain in _PLAINER:
        clause = idiom.sub(plain, clause)
    return with_comparisons(clause)


def with_comparisons(text: str) -> str:
    return _COMPARED.sub(lambda found: f"{'高于' if found[2] else '低于'}{found[1]}", text)
