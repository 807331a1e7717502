"""The headers that vendors use for each column. To support another vendor, add its words here."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Lower case, without spaces, punctuation or accents. Where a file has two for one role, the earlier one wins.
_ALIASES = {
    "date": """date tradedate tradingdate tradingday tradeday tradedt trddt dlycaldt dates datetime timestamp
        traddt dtyyyymmdd dtyymmdd windowstart pricedate asofdate effectivedate datadate 日期 交易日期 交易日 交易时间
        生效日期 dividoperatedate 日付 년월일 날짜 일자 datum fecha data day dt time 时间 index dlstdt
        delistingdt t""",
    "symbol": """symbol tscode concode sconwindcode windcode sinfowindcode thscode orderbookid permno stkcd stockcode
        securitycode securitiescode seccode secucode tickersymbol tckrsymb ticker code instrument asset tic ric secid
        securityid stockid sid gvkey 股票代码 证券代码 成分券代码 成份券代码 代码 代号 股票代號 證券代號 종목코드
        symbole simbolo sym security stock isin wkn sedol cusip 品种代码 股票 id t""",
    "open": """open opening opnprc oppr openprc dlyopen prcod pxopen sdqopen openpx 开盘 今开 今开盘 開盤 始値
        시가 opnpric eroffnung eroffn eroffnungskurs erster ouverture ouv apertura abertura otwarcie 开 o""",
    "high": """high highest hiprc hipr dlyhigh askhi prchd pxhigh sdqhigh highpx 最高 高値 hoch hochstkurs tageshoch
        plushaut haut maximo maxima massimo hoog najwyzszy 고가 hghpric max 高 h""",
    "low": """low lowest loprc lopr dlylow bidlo prcld pxlow sdqlow lowpx 最低 安値 tief tiefstkurs tagestief plusbas
        bas minimo minima laag najnizszy 저가 lwpric min 低 l""",
    "close": """close closing closelast clsprc clpr prc dlyprc dlyclose prccd pxlast sdqclose closepx trdprc1 收盘 今收
        今收盘 收盤 終値 종가 clspric schluss schlusskurs cloture cierre chiusura fechamento slot slotkoers zamkniecie
        last zuletzt letzter dernier ultimo price kurs cours 最新 现价 价格 收 c""",
    "volume": """volume vol tradevolume tradingvolume totalvolume turnovervol dnshrtrd trdvol dlyvol cshtrd pxvolume
        sdqvolume sharestraded totaltradedquantity tottrdqty noofshares numberofshares 成交量 成交股数 成交数量 总手
        成交股數 出来高 日个股交易股数 交易量 거래량 ttltrdqnty ttltradgvol stuck stucke stuecke
        volumen volumi wolumen v""",
    "amount": """amount amt money totalturnover turnovervalue tradedvalue valuetraded dollarvolume dnvaltrd trdsum
        dlyprcvol sdqamount tottrdval 成交额 成交金额 总金额 金额 成交金額 日个股交易金额 交易额 交易金额 거래대금
        ttltrfval""",
    "vwap": "vwap wap avg average sdqavgprice eqyweightedavgpx 均价 成交均价 vw",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjclosing adjusted adjprcwd sdqadjclose closehfq
        closeqfq 后复权收盘价 前复权收盘价 复权收盘价 收盘价后复权 收盘价前复权 收盘后复权 收盘前复权 复权价
        調整後終値 adjustmentclose""",
    "adj_open": "adjopen adjustedopen openadj sdqadjopen openhfq openqfq 开盘价后复权 开盘价前复权",
    "adj_high": "adjhigh adjustedhigh highadj sdqadjhigh highhfq highqfq 最高价后复权 最高价前复权",
    "adj_low": "adjlow adjustedlow lowadj sdqadjlow lowhfq lowqfq 最低价后复权 最低价前复权",
    "adj_factor": """backadjustfactor hfqfactor accumadjfactor cumadjfactor excumfactor 后复权因子 累计复权因子
        adjfactor sdqadjfactor foreadjustfactor adjustfactor adjustmentfactor 复权因子""",
    "adj_divisor": "adjdivisor cfacpr dlycumfacpr ajexdi",
    # The rest are keys of joined tables only.
    "announced": """announced fanndate actualanndt anndate anndt announcedate announcementdate annodt pubdate published
        publishdate publicationdate infopubldate declaredate disclosuredate noticedate releasedate filingdate filed
        datefiled fillingdate accepteddate reporteddate earningsdate availabledate rdq datekey 实际公告日期 公告日期
        infodate 公告日 最新公告日期 披露日期 实际披露日期 发布日期""",
    "period": """period periodend periodenddate periodending reportperiod fiscalperiodend fiscaldateending quarterend
        enddate statdate accper reportdate calendardate 报告期 报告日期 报告日 截止日期 统计截止日期 会计期间
        yearmonth month 月份""",
    "entered": """entered indate entrydt entrydate startdate startdatetime startdt begindate effectivefrom validfrom
        fromdate mbrstartdt periodstart periodbegin dateadded added start from 纳入日期 调入日期 开始日期 起始日期""",
    "left": """left outdate removedt exitdate dateremoved removed ending enddatetime enddt effectiveto validto todate
        thrudate mbrenddt end thru to 剔除日期 调出日期 结束日期""",
}
ALIASES = {role: tuple(words.split()) for role, words in _ALIASES.items()}

PRICES = ("open", "high", "low", "close", "vwap")
STANDARD = ("open", "high", "low", "close", "volume", "amount", "vwap")
ADJUSTMENTS = ("adj_open", "adj_high", "adj_low", "adj_close", "adj_factor", "adj_divisor")
JOIN_DATES = ("announced", "period", "entered", "left")
DATES = ("date", *JOIN_DATES)
KEYS = ("symbol", *DATES)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ROW_COUNTERS = _words("index id no row rownum level0 indexlevel0 序号 编号")
# These give the symbol where nothing else does, and they hold tickers or tell a day's rows apart.
NAMES = _words(
    """name stockname securityname codename shortname company companyname 名称 简称 股票名称 股票简称 证券名称 证券简称
    成分券名称 成份券名称 品种名称"""
)
# These give a joined table's period where it has no dates.
YEAR_HEADERS = _words("year fyear fyearq fiscalyear 年 年份 年度 会计年度")
QUARTER_HEADERS = _words("quarter qtr fqtr fiscalquarter 季度")
# These are the end of a period to some vendors, and the day of its announcement to others.
REPORT_DATES = _words("reportdate 报告日期 报告日")
# The day on which a corporate action reaches the price.
EX_DATES = _words("exdate exdt exdivdate exdividenddate exdistdt executiondate splitdate 除权除息日 除权日 除息日")
# A database's own records of a row: two rows that differ only in these are duplicates.
BOOKKEEPING = _words("updateflag updatetime updatedat lastupdated objectid opdate opmode 更新时间")
# Two rows for one day are two payments, which add up.
DISTRIBUTIONS = _words("divamt dividend dividends divcash cashdiv cashdividend")
# These tell a symbol's series on one exchange apart; those tell exchanges apart, of which none is the main one.
SERIES = _words("series sctysrs boardid tpmerc codbdi sctype securitytype instrumenttype")
VENUES = _words("exchange exch market mic venue country currency curcd 交易所 市场")
# These say which index a row of a list of members belongs to.
INDEXES = _words(
    """index indexcode indexcd indexid indexname indexsymbol indexticker idxcode gvkeyx indno benchmark universe etf
    fund 指数 指数代码 指数名称 指数简称"""
)
# Versions of one statement -> the values to prefer. Otherwise the lowest is the one that was first published.
VERSIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("reporttype", "statementtype", "typrep", "报表类型"), ("1.0", "408001000.0", "A", "合并报表")),
    "datafmt": ("STD",),
    "indfmt": ("INDL",),
    "consol": ("C",),
    **dict.fromkeys(
        _words("""updateflag revision rev revisionno revisionnumber revised isrevised isrevision version versionno
        restated isrestated restatement restatedflag restatementflag amended isamended amendment isamendment
        amendmentflag ifcorrect form formtype 更新标识 是否修正 是否更正 修订版本 版本 updatetime updatedat lastupdated
        opdate 更新时间"""),
        (),
    ),
}
# A minus sign on these marks a bid-ask midpoint, not a negative price.
SIGNED_PRICES = _words("prc dlyprc bidlo askhi openprc")
# Prices that are named with another's word, and are no stock's close or high.
OTHER_PRICES = _words(
    """preclose prevclose previousclose precloseprice lastclose highlimit lowlimit limitup limitdown
    uplimit downlimit 前收盘 前收盘价 昨收 昨收价"""
)
# Extra columns that name a group even when they hold numbers.
GROUPS = _words(
    "sector industry subindustry group sectorcode industrycode sic siccd gics gsector naics indcd 行业 行业代码 板块"
)
# Dates that describe a stock, and do not say when a row became known.
ATTRIBUTE_DATES = _words(
    "listdate listingdate listeddate ipodate delistdate founded 上市日期 上市时间 退市日期 成立日期"
)
# In a joined table: words that mark an announcement date, names of membership columns, and end dates that still count.
ANNOUNCEMENT = re.compile("announ|publi|filing|disclos|release|known|availab|公告|披露|发布")
MEMBERSHIP = re.compile("^(is|in)_|^st$|member|constituent|flag|是否|成分")
WEIGHTS = _words("weight weightpct iweight 权重 权重pct")
LAST_DAYS = _words(
    """end enddate enddatetime enddt ending mbrenddt periodend periodenddate thru thrudate to todate validto effectiveto
    结束日期 截止日期"""
)
TOTALS = _words("total totals grandtotal subtotal sum average mean summe gesamt 合计 总计 小计 平均 平均值")

# What formulas call a column -> vendors' headers for it, the best first. The columns keep their own names.
_VENDOR_COLUMNS = {
    "cap": """marketcap mktcap marketcapitalization marketcapitalisation totalmv totalmarketcap totalmarketvalue
        marketvalue mktcapard curmktcap dlycap dsmvtll svalmv mcap 总市值 總市值 市值 日个股总市值 時価総額 시가총액""",
    "float_cap": """circmv floatmv floatmarketcap circulatingmarketcap circulatingmarketvalue negmarketvalue dsmvosd
        sdqmv 流通市值 日个股流通市值""",
    "turnover": "turnoverrate turnoverratio turn sdqturn 换手率 換手率 週轉率",
    "pe": """pettm peratiottm svalpettm trailingpe peratio priceearnings priceearningsratio pricetoearnings pelyr svalpe
        市盈率ttm 滚动市盈率 市盈率 市盈率动态 动态市盈率 市盈率动 市盈率静 本益比""",
    "pb": """pbmrq pblf pbratio pbratiolf pbratiottm pbttm pblyr svalpbnew pricetobook pricebook pricetobookratio
        pxtobookratio pbr 市净率 市净率mrq 市净率lf 市淨率 股價淨值比""",
    "ps": """psttm psratiottm svalpsttm psratio pricetosales pricesales pricetosalesratio pslyr psr 市销率ttm 滚动市销率
        市销率""",
    "pcf": "pcfncfttm pcfocfttm pcfttm pcfratiottm pcfratio pricetocashflow 市现率ttm 滚动市现率 市现率",
    "eps": "epsttm basiceps epsbasic dilutedeps earningspershare 每股收益 基本每股收益 每股盈餘",
    "bps": "bvps bookvaluepershare 每股净资产",
    "roe": "roettm roeavg roewaa returnonequity 净资产收益率 加权净资产收益率",
    "shares": "totalshare totalshares sharesoutstanding shrout cshoc 总股本",
    "float_shares": "floatshare circulatingshares liqashare 流通股本",
    "pre_close": "prevclose previousclose precloseprice 前收盘 前收盘价 昨收 昨收价",
    "is_st": "isst st 是否st",
    "sector": "gicssector gsector industry subindustry 行业 所属行业 行业名称",
    "industry": "gicsindustry industryname 行业 所属行业 行业名称 申万一级行业 sector gicssector subindustry",
    "subindustry": "gicssubindustry industry 行业 所属行业 sector",
    "name": """stockname securityname secname codename shortname secshortname displayname stknme conname company
        companyname comnam conm 名称 简称 股票名称 股票简称 证券名称 证券简称 成分券名称 成份券名称 股票名稱 證券名稱
        銘柄名 종목명""",
}
VENDOR_NAMES = tuple(_VENDOR_COLUMNS)

_RANKS = {role: {word: rank for rank, word in enumerate(words)} for role, words in ALIASES.items()}
_BRACKETS = re.compile(r"[(\[【].*?[)\]】]")
_DECORATION = re.compile(
    r"^(?:\d(?=[a-z])|daily|price(?=[a-z])|日(?=[开收最]))|(?:price|价格?|價|usd|eur|gbp|cny|rmb|hkd|元)$"
)


@lru_cache(maxsize=1 << 14)
def key_of(header: str) -> str:
    """A header without its case, accents, spaces and punctuation."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header.replace("%", "pct")).casefold())
    return unicodedata.normalize("NFC", letters)  # Korean syllables come apart with the accents.


def bare_key(header: str) -> str:
    """A header's key without its unit or currency, and without the word "price"."""
    return _DECORATION.sub("", _without_units(header))


def vendor_column(name: str, columns: Iterable[str]) -> str | None:
    """The one of `columns` that holds what formulas call `name`: pb_mrq or 市净率 for pb."""
    columns = list(columns)
    if name in columns:
        return name
    keys = {re.sub(r"_(pct|倍|[万亿]?[元股]|usd|cny)$", "", column): column for column in reversed(columns)}
    keys = {key_of(key): column for key, column in keys.items()}
    words = _VENDOR_COLUMNS.get(name, "").split()
    return next((keys[word] for word in (key_of(name), *words) if word in keys), None) if words else None


def _without_units(header: str) -> str:
    return key_of(_BRACKETS.sub("", unicodedata.normalize("NFKC", header)))


@lru_cache(maxsize=4096)
def roles_of(header: str) -> dict[str, int]:
    """The roles that a header could play, each with a rank: the lower, the surer."""
    without_units = _without_units(header)
    for looseness, key in enumerate((key_of(header), without_units, bare_key(header))):
        if roles := {role: 3 * ranks[key] + looseness for role, ranks in _RANKS.items() if key in ranks}:
            return roles
    latin, chinese = re.sub(r"[^a-z]", "", without_units), re.sub(r"[a-z]", "", without_units)
    if latin and chinese:  # Written in both languages, as in "收盘价_Clpr".
        return {role: rank for role, rank in roles_of(chinese).items() if role in roles_of(latin)}
    return {}
