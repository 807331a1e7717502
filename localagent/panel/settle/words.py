"""Vendors' headers for the columns that tell what happened to a price, as `aliases.key_of` spells them."""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


PREVIOUS_CLOSES = _words(
    """preclose prevclose previousclose precloseprice lastclose sdqpreclose prvsclsgpric prevclpr 前收盘 前收 昨收
    昨收盘 昨日收盘"""
)
# As a fraction, a percentage or a difference, whichever the prices bear out. Those with dividends come first.
CHANGES = _words(
    """ret dlyret mthret dretwd wretwd mretwd dret totalreturn totret retx dlyretx dretnd pctchg pctchange changepct
    chgpct pchange percentchange changepercent changeratio quoterate sdqpctchange return returns dailyreturn 涨跌幅
    涨跌幅pct 漲跌幅 涨幅 收益率 日收益率 등락률 change chg netchange sdqchange 涨跌额 涨跌"""
)
RETURNS_WITH_CODES = _words("ret retx dlret dlretx dlyret dlyretx mthret mthretx delret")
CRSP_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)
DELISTING_RETURNS = _words("dlret delret delistingreturn delistingret delistreturn dlretx 退市收益率")
DELISTING_DETAILS = _words("dlstcd dlprc dlamt dlpdt")

SPLITS = _words("stocksplits splitfactor splitratio splitcoefficient splits split")
DIVIDEND_FACTORS = _words("trfd")  # Compustat's, beside its factor for splits.
SHARE_DIVISORS = _words("cfacshr dlycumfacshr")
TRADED_CLOSES = _words(
    """closeunadj unadjclose unadjustedclose closeunadjusted rawclose closeraw actualclose closebfq 不复权收盘
    未复权收盘 收盘价不复权"""
)
ADJUSTED = re.compile(
    r"^(?=.*((?<!un)adj|qfq|hfq|(?<![不未])复权))(?=.*(open|high|low|close|price|volume|vwap|factor|价|盘|因子))|cfac|cumfac"
)

UP_LIMITS = _words("uplimit highlimit limitup upperlimit upstop sdqlimit 涨停 漲停")
DOWN_LIMITS = _words("downlimit lowlimit limitdown lowerlimit downstop sdqstopping 跌停")
QUOTES = _words("bid ask offer mid bestbid bestask dlybid dlyask pxbid pxask closebid closeask settle 买一 卖一")
# These are the amount only where their values bear it out: a turnover is as often a rate.
POSSIBLE_AMOUNTS = _words("turnover value umsatz volumen turnoverlacs turnoverinlakhs totalvalue")
# Extra column -> the values that mark a halted day.
HALT_FLAGS = {
    **dict.fromkeys(("paused", "suspended", "issuspended", "halted", "是否停牌"), ("1.0",)),
    **dict.fromkeys(("tradestatus", "sdqtradestatus", "交易状态"), ("0.0", "停牌", "停牌一天")),
}
