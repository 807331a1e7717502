"""What each of TongDaXin's words means, or why it cannot be computed."""

FUNCTIONS = {
    "IF(C, A, B)": "where(C, A, B)",
    "IFN(C, A, B)": "where(C, B, A)",
    "NOT(X)": "not X",
    "ISVALID(X)": "fill_null(X == X, 0)",
    "BETWEEN(A, B, C)": "between(A, min(B, C), max(B, C))",
    "RANGE(A, B, C)": "A > B and A < C",
    "MAX(A, B)": "max(A, B)",
    "MIN(A, B)": "min(A, B)",
    "ABS(X)": "abs(X)",
    "SIGN(X)": "sign(X)",
    "REVERSE(X)": "-X",
    "SQRT(X)": "sqrt(X)",
    "POW(A, B)": "A ** B",
    "EXP(X)": "exp(X)",
    "LN(X)": "log(X)",
    "LOG(X)": "log(X) / log(10)",
    "SIN(X)": "sin(X)",
    "COS(X)": "cos(X)",
    "TAN(X)": "sin(X) / cos(X)",
    "ATAN(X)": "atan(X)",
    "ASIN(X)": "2 * atan(X / (1 + sqrt(1 - X * X)))",
    "ACOS(X)": "1.5707963267948966 - 2 * atan(X / (1 + sqrt(1 - X * X)))",
    "CEILING(X)": "ceil(X)",
    "FLOOR(X)": "floor(X)",
    "INTPART(X)": "sign(X) * floor(abs(X))",
    "FRACPART(X)": "X - sign(X) * floor(abs(X))",
    "ROUND(X)": "round(X)",
    "ROUND2(X, N)": "round(X * 10 ** N) / 10 ** N",
    "MOD(A, B)": "mod(A, B)",
    "ZTPRICE(P, R)": "round(P * (1 + R) * 100) / 100",
    "DTPRICE(P, R)": "round(P * (1 - R) * 100) / 100",
    "REF(X, N)": "delay(X, N)",
    "MA(X, 0)": "cumsum(X) / cumsum(X == X)",
    "MA(X, N)": "ts_mean(X, N)",
    "SUM(X, 0)": "cumsum(X)",
    "SUM(X, N)": "ts_sum(X, N)",
    "MULAR(X, 0)": "where(cummax(X == 0), 0, (1 - 2 * mod(cumsum(X < 0), 2)) * exp(cumsum(log(abs(X)))))",
    "MULAR(X, N)": "ts_product(X, N)",
    "HHV(X, 0)": "cummax(X)",
    "HHV(X, N)": "ts_max(X, N)",
    "LLV(X, 0)": "cummin(X)",
    "LLV(X, N)": "ts_min(X, N)",
    "HHVBARS(X, 0)": "bars_since(X >= cummax(X))",
    "HHVBARS(X, N)": "ts_argmax(X, N)",
    "LLVBARS(X, 0)": "bars_since(X <= cummin(X))",
    "LLVBARS(X, N)": "ts_argmin(X, N)",
    "FINDHIGH(X, B, N, 1)": "delay(ts_max(X, N), B)",
    "FINDHIGH(X, B, N, T)": "delay(ts_quantile(X, N, (N - T) / (N - 1)), B)",
    "FINDLOW(X, B, N, 1)": "delay(ts_min(X, N), B)",
    "FINDLOW(X, B, N, T)": "delay(ts_quantile(X, N, (T - 1) / (N - 1)), B)",
    "HOD(X, N)": "N + 1 - N * ts_rank(X, N)",
    "LOD(X, N)": "N * ts_rank(X, N)",
    "COUNT(C, 0)": "cumsum(C != 0)",
    "COUNT(C, N)": "count(C, N)",
    "EVERY(C, 0)": "cummin(C != 0)",
    "EVERY(C, N)": "every(C, N)",
    "EXIST(C, 0)": "cummax(C != 0)",
    "EXIST(C, N)": "any(C, N)",
    "LAST(C, 0, B)": "delay(cummin(C != 0), B)",
    "LAST(C, A, B)": "delay(every(C, A - B + 1), B)",
    "EXISTR(C, 0, B)": "delay(cummax(C != 0), B)",
    "EXISTR(C, A, B)": "delay(any(C, A - B + 1), B)",
    "NDAY(X, Y, N)": "every(X > Y, N)",
    "UPNDAY(X, N)": "every(X > delay(X, 1), N)",
    "DOWNNDAY(X, N)": "every(X < delay(X, 1), N)",
    "CROSS(A, B)": "cross_above(A, B)",
    "LONGCROSS(A, B, N)": "A > B and delay(every(A < B, N), 1)",
    "BARSLAST(C)": "bars_since(C)",
    "BARSLASTS(C, N)": "bars_to_sum(fill_null(C != 0, 0), N) - 1",
    "BARSLASTCOUNT(C)": "streak(C)",
    "BARSSINCE(C)": "bars_since_first(C)",
    "BARSSINCEN(C, N)": "where(any(C, N), ts_argmax((C != 0) / age(), N), 0 / 0)",
    "BARSCOUNT(X)": "bars_since_first(X == X)",
    "VALUEWHEN(C, X)": "value_when(C, X)",
    "FILTER(C, 0)": "C != 0",
    "FILTER(C, N)": "suppress(C, N)",
    "SUMBARS(X, A)": "bars_to_sum(X, A)",
    "TOPRANGE(X)": "bars_below(X)",
    "LOWRANGE(X)": "bars_below(-X)",
    "SAR(N, S, M)": "where(age() > N, sar(high, low, S / 100, M / 100), 0 / 0)",
    "SARTURN(N, S, M)": "where(age() > N, delta(close > sar(high, low, S / 100, M / 100), 1), 0 / 0)",
    "EMA(X, P)": "smooth(X, 2 / (P + 1))",
    "EXPMEMA(X, N)": "M = ts_mean(X, N); smooth(where(bars_since_first(M == M), X, M), 2 / (N + 1))",
    "SMA(X, P, M)": "smooth(X, M / P)",
    "MEMA(X, P)": "smooth(X, 1 / P)",
    "DMA(X, A)": "smooth(X, min(A, 1))",
    "TMA(X, A, B)": "smooth(where(bars_since_first(X == X), X * B / (1 - A), X), 1 - A)",
    "WMA(X, N)": "wma(X, N)",
    "STD(X, N)": "ts_std(X, N)",
    "VAR(X, N)": "ts_var(X, N)",
    "STDP(X, N)": "ts_std(X, N) * sqrt((N - 1) / N)",
    "VARP(X, N)": "ts_var(X, N) * ((N - 1) / N)",
    "DEVSQ(X, N)": "ts_var(X, N) * (N - 1)",
    "AVEDEV(X, N)": "ts_mad(X, N)",
    "SLOPE(X, N)": "ts_slope(X, N)",
    "FORCAST(X, N)": "X - ts_resid(X, N)",
    "COVAR(X, Y, N)": "ts_cov(X, Y, N)",
    "RELATE(X, Y, N)": "ts_corr(X, Y, N)",
    "BETAEX(X, Y, N)": "ts_beta(X, Y, N)",
}
"""N is a number of bars, whose fraction is dropped."""

SYNONYMS = {
    "IFF": "IF",
    "SGN": "SIGN",
    "EXPMA": "EMA",
    "REFV": "REF",
    "MAX6": "MAX",
    "MIN6": "MIN",
    "FORECAST": "FORCAST",
    "CEIL": "CEILING",
    "AMA": "DMA",
    "ALL": "EVERY",
    "ANY": "EXIST",
}

VARIABLES = {
    **dict.fromkeys(("O", "OPEN"), "open"),
    **dict.fromkeys(("H", "HIGH"), "high"),
    **dict.fromkeys(("L", "LOW"), "low"),
    **dict.fromkeys(("C", "CLOSE"), "close"),
    **dict.fromkeys(("V", "VOL", "VOLUME"), "volume / 100"),
    **dict.fromkeys(("AMO", "AMOUNT"), "amount"),
    **dict.fromkeys(("DRAWNULL", "NULL"), "0 / 0"),
    "ISUP": "close > open",
    "ISDOWN": "close < open",
    "ISEQUAL": "close == open",
    "TR": "max(high, delay(close, 1)) - min(low, delay(close, 1))",
    "DATE": "(year() - 1900) * 10000 + month() * 100 + day()",
    "YEAR": "year()",
    "MONTH": "month()",
    "DAY": "day()",
    "WEEKDAY": "mod(weekday(), 7)",
    "BARPOS": "age()",
    "PERIOD": "5",
    "TRUE": "1",
    "FALSE": "0",
}

_LAST_BAR = "depends on where the data ends, so its past values change as bars arrive"
FUTURE = {
    name: reason
    for names, reason in {
        "ZIG ZIGA FLATZIG FLATZIGA PEAK PEAKA PEAKBARS PEAKBARSA TROUGH TROUGHA TROUGHBARS TROUGHBARSA": (
            "marks a turning point only once later prices have confirmed it"
        ),
        "DOPEN DHIGH DLOW DCLOSE DVOL": "spans a swing whose end is known only later",
        "BACKSET": "writes today's signal onto earlier bars",
        "REFX REFXV": "takes the value of a later bar",
        "BARSNEXT": "counts the bars until a later signal",
        "XMA": "averages a window that is centred on each bar",
        "FFT": "transforms a block that includes later bars",
        "FILTERX": "cancels a signal when a later one comes",
        "CONST CONSTA": "gives every bar the value of the last one",
        "REFDATE": "gives every bar, earlier ones too, the value of one date",
        "DRAWLINE PLOYLINE POLYLINE": "joins each point to a later one",
        "CURRBARSCOUNT TOTALBARSCOUNT ISLASTBAR BARSTATUS ALIGNRIGHT": _LAST_BAR,
    }.items()
    for name in names.split()
}
LONGER_PERIODS = ("WEEK", "MONTH", "SEASON", "HALFYEAR", "YEAR", "MULTIDAY")

_FLOAT = "the floating shares, counted in shares"
_INDEX = "an index's bars"
OTHER_DATA = {
    "CAPITAL": ("float_shares / 100", _FLOAT),
    "HSL": ("100 * volume / float_shares", _FLOAT),
    "TOTALCAPITAL": ("total_shares / 100", "the total shares, counted in shares"),
    "FINANCE(1)": ("total_shares", "the total shares, counted in shares"),
    "FINANCE(7)": ("float_shares", _FLOAT),
    "FINANCE(33)": ("eps", "the earnings per share"),
    "FINANCE(34)": ("bps", "the book value per share"),
    "FINANCE(40)": ("float_shares * close", _FLOAT),
    "FINANCE(41)": ("total_shares * close", "the total shares, counted in shares"),
    "INDEXO": ("benchmark_open", _INDEX),
    "INDEXH": ("benchmark_high", _INDEX),
    "INDEXL": ("benchmark_low", _INDEX),
    "INDEXC": ("benchmark_close", _INDEX),
    "INDEXV": ("index_volume / 100", "an index's volume, counted in shares"),
    "INDEXA": ("index_amount", "an index's traded amount"),
}
"""Its formula, and what that needs."""

FIELDS = {
    name: what
    for names, what in {
        "FINANCE FINANCE2 FINVALUE FINONE": "the company's figures",
        "DYNAINFO": "the live quote",
        "WINNER PWINNER LWINNER COST COSTEX PPART": "the distribution of holders' costs",
        "NAMELIKE NAMEINCLUDE STKNAME STRFIND STRCMP": "the stock's name",
        "CODELIKE CODE STKLABEL SETCODE MARKETLABEL": "the stock's code and exchange",
        "INBLOCK HYBLOCK DYBLOCK GNBLOCK FGBLOCK ZSBLOCK": "the stock's boards",
        "HY_INDEXO HY_INDEXH HY_INDEXL HY_INDEXC HY_INDEXV HY_INDEXADV HY_INDEXDEC": "the industry's index",
        "ADVANCE DECLINE INDEXADV INDEXDEC": "the market's count of rising and falling stocks",
        "GPJYVALUE SCJYVALUE BKJYVALUE GPONEDAT EXTDATA_USER SIGNALS_USER EXTERNVALUE BETAVALUE VOLINSTK": "extra data",
        "TIME HOUR MINUTE FROMOPEN TOTALFZNUM TICKCOUNT BUYVOL SELLVOL BIGORDER L2_VOL L2_AMO": "intraday data",
        "ASKPRICE BIDPRICE ASKVOL BIDVOL": "the order book",
    }.items()
    for name in names.split()
}
"""Read from a column named after the call, such as finance_30 for FINANCE(30)."""

OF_THE_BAR = {3: "REF(C,1)", 4: "O", 5: "H", 6: "L", 7: "C", 8: "V", 10: "AMOUNT", 14: "C/REF(C,1)-1"}
"""What DYNAINFO's fields come to at the close."""

LACKING = {
    "NEWSAR": "has no translation; SAR(N,S,M) is the usual parabolic stop",
    **{f"TDXDLL{number}": "runs a plug-in, whose code is not in the formula" for number in range(1, 11)},
}

SIGNALS = frozenset(
    "STICKLINE DRAWICON DRAWTEXT DRAWNUMBER DRAWNUMBER_DIF DRAWBMP DRAWKLINE_IF VERTLINE PLAYSOUND "  # noqa: SIM905
    "BUY SELL BUYSHORT SELLSHORT".split()
)
"""Drawing calls whose first argument says on which bars to draw."""
DECORATIONS = frozenset(
    "DRAWTEXT_FIX DRAWNUMBER_FIX DRAWTEXTABS DRAWTEXTREL DRAWKLINE DRAWBAND DRAWGBK DRAWGBK_DIV DRAWSL "  # noqa: SIM905
    "DRAWRECTREL FILLRGN PARTLINE PERCENTBAR RGB STRCAT".split()
)
ATTRIBUTE = (
    r"COLOR\w*|RGBX?\w*|LINETHICK\d*|LAYER\d|ALIGN\d|VALIGN\d|PRECIS\w*|SHIFT\d*|MOVE\d*|FONTSIZE\d*"
    r"|(?:VOL|LINE)?STICK\w*|(?:POINT|CIRCLE|CROSS)DOT|DOTLINE|DASHLINE|LINEDOT|LINEDASH|NODRAW|NOTEXT|NOFRAME|NOAXIS"
    r"|DRAWABOVE|DRAWBELOW"
)
