"""What a clause plainly speaks of, as patterns over its paraphrase, so that one table serves both languages."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Mention:
    label: str
    wording: str
    met_by: str
    """A pattern for the columns and operators of which a right formula has at least one."""

    def made_in(self, words: str) -> bool:
        return bool(re.search(rf"(?<![\w'])(?:{self.wording})(?!\w)", words))

    def is_met(self, names: set[str]) -> bool:
        return any(re.fullmatch(self.met_by, name) for name in names)


_AVERAGES = r".*(mean|sum|ema|rma|wma|smooth|std|zscore|count|mad|neutralize|vwap|market_return|same_month).*"
_TRADING = (
    r"\w*vol\w*|v|v\w+me|\w*liquid\w*|trad\w*|turnover|adv|vwap|flow|dollar\w*|shares?|activ\w*|amount|money|obv|"
    r"notional|weighted|average price|cost|~"
)
_SHAPES = r"candle|shadow|ohlc\w*|bar|doji|hammer|engulf\w*|pattern|star|flat|day|~"
_PROPORTION = (
    r"\S*/\S*|divi\w*|over|per|ratio|relative|scal\w*|\w*norm\w*|share|percent\w*|against|compar\w*|unit|multiple|"
    r"times|how|where|return|momentum|gap|growth|change|position|distance|deviation|weighted|vwap|adjusted|"
    r"invers\w*|reciprocal|average|mid\w*|typical|half|coefficient|from|off|below|above|within|to|zscore|standardize|"
    r"denominator|rate|gain|loss|up|down|premium|discount|log|volatility|surge|shrink|size|range|"
    r"amplitude|drawdown|yield|0\.\d+|~"
)
_COMPARES = r"[<>]=?|[=!]=|cross_.*|between|new_.*|top|bottom|limit_.*"

MENTIONS = (
    Mention("the close", "close(?! to| relative)", r"(\w*_)?close|returns|amount|vwap|.*_return|limit_.*"),
    Mention("the open", "open(?! interest)|gap up|gap down|bullish candle|bearish candle", "open|low|high"),
    Mention("volume", r"(?<!dollar )volume(?! weighted)", "volume|amount|vwap|turnover"),
    Mention("the amount", "amount|dollar volume", "amount|volume"),
    Mention("the VWAP", "vwap", "vwap|volume|amount"),
    Mention("the turnover rate", "turnover rate", "turnover|volume"),
    Mention("the market cap", "(market|float) cap|size neutral", "(float_)?cap|close"),
    Mention("a rank", r"(?<!in )rank(?! corr| ~)|ranked", r"(\w+_)?rank|top|bottom|.*_by|ts_quantile"),
    Mention("a correlation", "corr|autocorrelation", "ts_corr|ts_rsquare|ts_r2"),
    Mention("a covariance", "covariance", "ts_cov|ts_beta"),
    Mention("a logarithm", "log", "log"),
    Mention("skewness", "skew", r".*skew|\*\*|ts_median"),
    Mention("kurtosis", "kurtosis", r"ts_kurt|\*\*"),
    Mention("a median", "median(?! price)", r".*(median|quantile|mad|rank)"),
    Mention("an exponential average", "ema", "ema|rma|smooth|halflife.*"),
    Mention("a weighted average", "wma", ".*weighted_mean|wma|ts_sum|ema"),
    Mention("a standard deviation", "std", r".*(std|var|zscore|winsorize|sqrt).*"),
    Mention("a z-score", "zscore", ".*zscore|.*std"),
    Mention("a slope", "slope", "ts_slope|ts_beta.*|ts_coef|ts_cov|delta|pct_change|delay"),
    Mention("a beta", "beta", "ts_beta.*|ts_coef|ts_cov|ts_alpha|ts_resid.*"),
    Mention("an absolute value", r"abs(?! close| price)", r"abs|max|where|\*\*|.*mad|scale"),
    Mention("a square root", "sqrt", r"sqrt|\*\*|signed_power|ts_std"),
    Mention("clipping", "winsorize|clip", "winsorize.*|clip|max|min"),
    Mention("neutralising", "neutral", r"neutralize|residualize|group_.*|demean|-"),
    Mention(
        "a group",
        r"(sector|industry)( \w+){0,2} neutral|within (each |its )?(sector|industry)|(sector|industry) within",
        "sector|industry",
    ),
    Mention("a minus sign", "negate", "neg|-"),
    Mention("a division", "divided by", r"/|pct_change|.*zscore|scale|returns|.*mean|ts_beta|rank"),
    Mention("a crossing", "crosses (above|below)|(golden|death) cross(?! state)", "cross_.*|delay"),
    Mention("a price limit", "(?<!not )limit (up|down)", "limit_.*|near the limit"),
    Mention("a run of bars", "consecutive", "every|streak|count|ts_sum|delay|ts_min|ts_max|ts_mean|ts_product"),
    Mention("an average", r"ma|averaged|\d+d average", _AVERAGES),
    Mention("a sum", r"\d+d sum", f"{_AVERAGES}|pct_change"),
    Mention("a maximum", r"highest (high|close|volume)|\d+d (max|high)|new high", r".*(max|high|top|rank).*"),
    Mention("a minimum", r"lowest (low|close|volume)|\d+d (min|low)|new low", r".*(min|low|bottom|rank).*"),
    Mention("a count of days since", "days since", r"ts_arg.*|bars_.*|age|streak"),
    Mention(
        "an earlier bar",
        r"yesterday|\d+d ago",
        r"delay|delta|pct_change|returns|cross_.*|last_.*|.*_return|every|any|bars_since",
    ),
    Mention("a comparison", r"(above|below|at least|at most) -?[\d.]+", f"{_COMPARES}|clip|max|min|sign"),
)

# What hardly belongs in a formula unless the request has some such word.
UNASKED = (
    Mention(
        "a rank",
        r"rank\w*|\w*ile|top|bottom|spearman|sort\w*|order\w*|position|cross section|half|most|rps|"
        "lowest|highest|min|max|best|worst|market",
        "rank",
    ),
    Mention("a correlation", r"\w*corr\w*|diverg\w*|together|track\w*|follow\w*|relat\w*|rsquare|move\w*", "ts_corr"),
    Mention("a logarithm", r"log\w*|geometric|compound\w*|size|cap|neutral|return", "log"),
    Mention("a group", r"sector\w*|industr\w*|group\w*|peer\w*|neutral|within|subindustry", "neutralize|group_.*"),
    Mention("a price limit", r"limit\w*|board|~", "limit_.*"),
    Mention(
        "open",
        rf"op[ena]\w*|o|gap\w*|overnight|intraday|daytime|session|body|green|red|bull\w*|bear\w*|{_SHAPES}",
        "open",
    ),
    Mention("volume", _TRADING, "volume"),
    Mention("a streak", r"consecutive|row|streak|run\w*|long\w*|break\w*|since|\w*interrupt\w*|~", "streak"),
    Mention("a division", _PROPORTION, "/"),
)

# Data that no formula over prices and volumes can supply: how requests name it, and how columns do.
OTHER_DATA = (
    Mention("pe", "pe|earnings yield", ".*(p_?e|e_?p|earn|profit|income|市盈|收益|利润).*"),
    Mention("pb", r"pb|book to (market|price)|book value", ".*(p_?b|b_?[pm]|btm|book|equity|市净|净资产|账面).*"),
    Mention("ps", "ps", ".*(p_?s|sp|sales|rev|市销|收入|营收).*"),
    Mention("market cap", "(market|float) cap", r".*(cap|mv|\bme\b|size|value|shares|float|市值|股本).*"),
    Mention("turnover rate", "turnover rate", r".*(turn|\btr\b|shares|float|cap|mv|换手|股本|市值).*"),
    Mention(
        "shares outstanding",
        "shares outstanding|outstanding shares|float shares",
        ".*(shar|shr|float|cap|mv|股本|市值).*",
    ),
    Mention("dividend", "dividend (yield|payout|growth)", ".*(div|dv|d[py]|yield|股息|分红).*"),
    Mention(
        "earnings",
        "eps|earnings (growth|surprise|revision)|net (income|profit)",
        ".*(eps|earn|income|profit|p_?e|ni|sue|收益|利润|市盈).*",
    ),
    Mention("roe", "roe", ".*(roe|equity|pb|净资产).*"),
    Mention("roa", "roa", ".*(roa|asset|资产).*"),
    Mention("revenue", "revenues?|sales growth", ".*(rev|sales|ps|收入|营收).*"),
    Mention("margin", "(gross|profit|operating) margin", ".*(margin|gross|profit|[gn]pm|利).*"),
    Mention("debt", "debt to (equity|assets?)|assets debt", ".*(debt|lev|liab|de|负债).*"),
    Mention("cash flow", "(free|operating) cash ?flow", ".*(cash|cf|现金).*"),
    Mention("short interest", "short interest", ".*(short|si|融券).*"),
    Mention(
        "analyst",
        r"analysts?'? (rating|estimate|forecast|revision|target|coverage)",
        ".*(analy|rating|est|target|rec|分析师|评级|预期).*",
    ),
    Mention("implied volatility", r"implied vol\w*", ".*(impl|iv|隐含).*"),
    Mention("news sentiment", "(news|twitter|social media) sentiment", ".*(sent|news|score|情绪|舆情).*"),
)

SET_ASIDE = re.compile(
    r"\b(?:no|not|without|instead of|rather than|exclude|regardless of|proxy for|don't|forget|never mind)\b"
    r"(?: [\w']+){1,3}"
)
"""A clause may name a thing only to do without it."""
STANDS_IN = re.compile(r"\b(proxy|approximat\w+|substitute|instead|lack\w*)\b")
FUTURE = re.compile(
    r"\b(tomorrow('s)?|(future|following|forward|coming) \d+d('s)?)"
    r" (close|open|high|low|volume|return|price|max|up|down|limit)"
)
FORECAST = re.compile(r"\b(predict\w*|forecast\w*|expect\w*|proportional|tend\w*|likely|buy|sell|hop\w+|rebound)\b")
