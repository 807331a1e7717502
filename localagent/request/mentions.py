"""Wordings that show what a request speaks of, as patterns over its normalised text.

Each thing has two. If the request matches `plainly`, a right formula has the thing; if it does not even match
`possibly`, a right formula lacks it. Between the two, nothing is concluded.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Mention:
    label: str
    names: str
    """The columns or operators that are the thing."""
    plainly: str = ""
    possibly: str = ""
    """Empty if nobody need ask for it."""
    stand_ins: str = ""
    """Columns or operators by which a formula may have the thing in another way."""


def says(pattern: str, text: str) -> bool:
    """In a pattern, < and > are the edges of a Latin word, which Chinese text and digits may touch."""
    edged = re.sub(r"(?<!\(\?)<", "(?<![a-z_])", pattern).replace(">", "(?![a-z_])")
    return bool(pattern and re.search(edged, text))


_RANGE = (
    "range|spread|shadow|wick|candle|typical|mid|ohlc|hl|amplitude|channel|bar>|<tr>|"
    "振幅|波幅|影|典型|中间价|中点|区间|通道|k线|价差"
)
_TRADING = (
    "vol|notional|liquid|trad|turnover|adv|vwap|flow|dollar|share|activ|amount|money|量|成交|交易|流动|换手|资金|额"
)
_AVERAGES = "ts_mean ts_sum ts_mean_if ema rma wma"
# An idea that is only named may come to almost any formula.
_NAMED_IDEA = "aroon|draw|break|stoch|oscill|indicator|index|factor|sharpe|liquid|阿隆|回撤|突破|指标|因子|夏普|流动"
_DOWNWARD = (
    "neg|minus|(?<![a-z0-9])-|-(?![a-z])|sign|flip|rever|inver|oppos|contra|"
    "fad|short|sell|low|less|small|los|down|drop|f[ae]ll|dip|against|"
    "weak|calm|quiet|stead|stab|least|descend|diverg|avoid|penal|prefer|favo|cheap|recent|near|risk|sold|hammer|"
    "负|反|跌|低|小|少|空|降|减|背离|稳|近|抄底|回归"
)
_PROPORTION = (
    "/|÷|%|div|over>|<per|<ratio|<relat|scal|norm|fract|share|propor|"
    "vs|versus|against|compar|unit|multiple|times|how|where|"
    "return|ret>|mom|gap|grow|chang|posi|loca|dist|dev|weight|vwap|adjust|inver|recip|aver|mean|mid|typ|half|coef|cv|"
    "from|off|below|above|to>|z|stand|deflat|denom|rate|perform|move|gain|prem|disc|log|"
    "vol(?!ume)|surge|spike|shock|unusual|burst|trend|expan|放量|缩量|"
    "除|比|率|占|倍|幅|位|均|收益|动量|偏|距|加权|倒数|系数|归一|标准|调整|分母|度|涨|跌|中|半|典型|相对|开"
)
_CONDITION = (
    r"[=≥≤＞]|(?<![-=])\x3e|\x3c|if>|when|where|whether|flag|dummy|indicat|bool|true|only|above|below|over>|under|than|exceed|beat|"
    "up|down|pos|neg|ris|rose|fall|fell|gain|los|win|high|low|top|bottom|cross|break|count|number|how|share|fract|freq|"
    "propor|percent|since|streak|row|consec|green|red|bull|bear|equal|within|least|most|zero|<is>|days|candle|new|"
    "涨|跌|正|负|于|过|阳|阴|是|否|若|当|时|天数|次|连|破|穿|叉|高|低|放|缩|率|位|在|为|比|足|到|增|减"
)
_DEVIATIONS = "ts_std ts_var ts_std_if ts_zscore zscore winsorize"

COLUMNS = (
    Mention("close", "close", "<clos(e|es|ing)>(?! (to|is|are|does)>)|收盘", stand_ins="returns amount vwap"),
    Mention(
        "open",
        "open",
        "<open(s|ing)?>(?! interest)|开盘|今开",
        f"op[ena]|<o>|gap|night|daytime|intraday|body|green|red|"
        f"bull|bear|white|black|session|开|跳空|隔夜|日内|阳|阴|实体|缺口|{_RANGE}",
    ),
    Mention(
        "high",
        "high",
        r"<high ?(-|/|minus|and|to) ?(the )?(low|open|close)",
        f"h[ig][ghi]|<h>|peak|top|break|高|突破|{_RANGE}",
    ),
    Mention(
        "low",
        "low",
        r"<(high|open|close) ?(-|/|minus|and|to) ?(the )?low>",
        f"lo[wv]|<l>|trough|bottom|break|低|跌破|{_RANGE}",
    ),
    Mention(
        "volume",
        "volume",
        "<volumes?>|shares traded|成交量|均量",
        f"{_TRADING}|<v>|<v[a-z]+me>",
        "amount vwap turnover",
    ),
    Mention("amount", "amount", "成交额|成交金额|dollar volume", _TRADING, "volume"),
    Mention("vwap", "vwap", "<vwap>", "vwap|weighted|average|均价|加权", "volume amount"),
    Mention(
        "a return", "returns", "<returns>|(day|daily|week|month) return>|收益率|涨跌幅", stand_ins="pct_change / log"
    ),
)

OPERATIONS = (
    Mention(
        "a rank",
        "rank group_rank ts_rank",
        "<rank(s|ed|ing)?>(?! (corr|high|low|first|last|top))|排名(?!越)|排序",
        "ra?n?k|<ran|percentile|[a-z]ile|spearman|top|bottom|order|sort|position|stand|half|%|排|位|秩|名|前|后",
    ),
    Mention(
        "a correlation",
        "ts_corr",
        "correlation|<corr>|相关系数|相关性",
        "cor|track|follow|link|relat|move|diverg|r2|squared|相关|背离|联动|同步",
        "ts_rsquare",
    ),
    Mention("a covariance", "ts_cov", "covariance|协方差", "cov|beta|协方差|贝塔", "ts_beta"),
    Mention(
        "a logarithm",
        "log",
        "<log(s|ged|arithm|arithmic)?>|<ln>|对数",
        "log|<ln|geometric|compound|size|对数|几何|规模|市值",
    ),
    Mention("skewness", "ts_skew", "<skew(ness)?>|偏度", "sk[ew]|asymm|moment>|偏|阶矩", "**"),
    Mention("kurtosis", "ts_kurt", "<kurt(osis)?>|峰度", "ku[rt]|tail|moment>|峰|尾|阶矩", "**"),
    Mention(
        "a median",
        "ts_median cs_median",
        "<median>(?! price)|中位数",
        "med|mid|typical|robust|mad|50|中位|中值",
        "ts_quantile winsorize_mad rank group_rank ts_rank ts_mad",
    ),
    Mention(
        "an exponential average",
        "ema",
        "<(ema|ewma)s?>|exponential(ly)?[- ](weight|mov|smooth|av)|指数(移动|加权|平滑|均线)",
        "ema|ewm|exp|smooth|decay|span|指数|平滑|衰减",
        "rma",
    ),
    Mention(
        "a linearly weighted average",
        "wma",
        "<wma>|linear(ly)?[- ](weight|decay)|线性(加权|衰减)",
        "wma|weight|decay|linear|加权|衰减|权重",
    ),
    Mention(
        "a standard deviation",
        "ts_std ts_std_if",
        "standard deviation|<st(d|dev|ddev)>|标准差",
        "st[da]|<sd|dev|vol(?!ume)|vo[a-z]+y>|sig|<z|sharpe|risk|vari|"
        "cv|dispers|nois|jump|chop|calm|quiet|stab|stead|ratio|band|"
        "σ|标准|波|方差|风险|夏普|变异|离散|稳|信息比|布林|z",
        f"{_DEVIATIONS} sqrt",
    ),
    Mention(
        "a z-score",
        "zscore ts_zscore",
        "<z[- ]?scor|标准分",
        "<z|standard|normal|sigma|deviation|std|scale|标准|归一|正态",
        "ts_std",
    ),
    Mention(
        "a slope",
        "ts_slope",
        "<slope>|斜率",
        "slo|trend|regress|fit|gradient|steep|斜率|趋势|回归|拟合",
        "ts_beta delta pct_change delay",
    ),
    Mention(
        "a beta",
        "ts_beta",
        r"<beta>(?!\d)|贝塔",
        "beta|regress|slope|sensitiv|exposure|loading|resid|idio|alpha|elastic|β|贝塔|回归|敏感|斜率|残差|特质|弹性",
        "ts_cov ts_slope",
    ),
    Mention("an absolute value", "abs", "absolute value>|<abs>|绝对值(?!之和)", stand_ins="max where ** ts_mad"),
    Mention("a square root", "sqrt", "square root|<sqrt>|平方根|开方|开根", stand_ins="** signed_power ts_std"),
    Mention(
        "clipping",
        "winsorize winsorize_mad clip",
        "winsori[sz]|<clip|缩尾|去极值",
        "wins|clip|cap|clamp|limit|outlier|trim|trunc|bound|floor|between|extreme|尾|极|截|限|异常|之间|封顶",
        "max min",
    ),
    Mention(
        "groups",
        "neutralize group_rank",
        "(sector|industry)[- ]neutral|within (each |its |the )?(sector|industry)|行业中性|板块中性|行业内|板块内",
        "sec|ind|group|peer|neutr|within|by>|行业|板块|组|中性|同行|同业|内",
        "residualize ==",
    ),
    Mention(
        "a minus sign",
        "neg",
        "<negat(e|ed)>|flip (the|its) sign|negative of|取负|取反|相反数|加负号",
        f"{_DOWNWARD}|{_NAMED_IDEA}",
        "- negative",
    ),
    Mention(
        "a division",
        "/",
        "<divided? (it |that |this )?by>|percent(age)? (difference|"
        "gap|distance)|as a (fraction|percentage|share) of|除以|之比",
        f"{_PROPORTION}|{_NAMED_IDEA}",
        "pct_change ts_zscore zscore scale returns ts_mean ts_beta rank",
    ),
    Mention("a product", "*", "<multipl(y|ied)>|乘以", stand_ins="neg ** where ts_product amount /"),
    Mention(
        "a comparison",
        "< <= > >= == !=",
        "<(if|when|else|otherwise)>.*<(else|otherwise)>|否则|<on (up|down) days|(上涨|下跌)日",
        _CONDITION,
        "sign max min",
    ),
    Mention(
        "an average",
        "ts_mean",
        r"<averaged>|(day|moving|rolling) (average|mean)>|[日天](平均|均[值线量])|移动平均",
        stand_ins=f"{_AVERAGES} {_DEVIATIONS} ts_mad demean neutralize",
    ),
    Mention("a sum", "ts_sum", r"<summed>|(day|rolling) sum>|[日天]求和", stand_ins=f"{_AVERAGES} cumsum pct_change"),
    Mention(
        "a maximum",
        "ts_max",
        "<highest (high|close|volume)|(day|rolling) max(imum)?>|最大值",
        f"max|high|peak|top|best|large|big|great|long|busi|"
        f"heav|hhv|extreme|大|高|峰|顶|长|最|极|{_RANGE}|{_NAMED_IDEA}",
        "ts_argmax max ts_rank",
    ),
    Mention(
        "a minimum",
        "ts_min",
        "<lowest (low|close|volume)|(day|rolling) min(imum)?>|最小值",
        f"min|low|trough|bottom|worst|small|least|narrow|quiet|light|deep|"
        f"negative|loss|drop|down|llv|小|低|谷|底|最|极|地量|{_RANGE}|{_NAMED_IDEA}",
        "ts_argmin min ts_rank",
    ),
    Mention(
        "a variance",
        "ts_var",
        "(?<!unit )<variance>|(?<![协均位])方差",
        "va[ri]|dispers|方差|变异",
        "ts_std ** ts_beta",
    ),
    Mention(
        "a count of days since",
        "ts_argmax ts_argmin bars_since",
        "(days|bars|sessions) since|距今",
        "since|ago|arg|<age>|long|<when|recen|elaps|fresh|back|aroon|距|前|久|以来|现在|至今|过了|位置|时间|间隔|阿隆",
        "age streak",
    ),
    Mention("yesterday", "delay", "<yesterday|previous (close|day)|昨", stand_ins="delta pct_change returns"),
    Mention(
        "a lag",
        "delay",
        "",
        "lag|ago|yest|prev|prec|momentum|prior|earl|before|back|shift|delay|ref|"
        "skip|ex|last|t ?-|as of|gap|night|log|auto|serial|true|tr>|"
        f"cross|rose|fell|ris|fall|clin|creas|higher|lower|same|ignor|"
        f"omit|drop|leav|without|not|from|up|down|-1|amplit|inside|"
        f"前|昨|滞|延|上|隔|跳|剔|去掉|扣|不|开|对数|自相关|真实|振幅|穿|增|减|放|缩|跌|涨|{_NAMED_IDEA}",
    ),
    Mention("a power", "** signed_power", "<cubed?>|立方|三次方", stand_ins="* ts_skew"),
    Mention("a streak", "streak", "", "consec|break|interrupt|row|streak|run|straight|success|long|连|持续"),
    Mention("a quantile", "ts_quantile", "", "[a-z]ile|<var>|risk|iqr|tail|%|分位|风险|尾"),
    Mention(
        "a sign",
        "sign",
        "<sign of (the )?(daily|\\d)|signed by|的符号乘",
        "sign|sgn|direct|up|down|obv|net|符号|方向|涨|跌|正|负",
        "neg > <",
    ),
)

# Data that no formula over prices and volumes can supply: how requests name it, and how columns do.
OTHER_DATA = {
    "pe": (
        "<p/?e>|price[- ]to[- ]earnings|price[-/ ]earnings|earnings yield|市盈率",
        "<p_?e|<e_?p|earn|profit|income|市盈|收益|利润",
    ),
    "pb": (
        "<p/?b>|price[- ]to[- ]book|book[- ]to[- ](market|price)|book value|市净率|账面市值比|净资产(?!收益)",
        "<p_?b|<b_?[pm]|btm|book|equity|市净|净资产|账面",
    ),
    "ps": ("<p/s>|price[- ]to[- ]sales|市销率", "<p_?s|<sp>|sales|rev|市销|收入|营收"),
    "market cap": (
        "(market|mkt)[-_ ]?cap|<mcap>|(总|流通|对数)市值|市值(的|因子|中性|加权|排名|取)|(除以|按)市值",
        "cap|mv|<me>|size|value|shares|float|市值|股本",
    ),
    "turnover rate": ("turnover (rate|ratio)|换手率", "turn|<tr>|shares|float|cap|mv|换手|股本|市值"),
    "shares outstanding": (
        "shares outstanding|outstanding shares|free float|总股本|流通股本",
        "share|shr|float|cap|mv|股本|市值",
    ),
    "dividend": ("dividend (yield|payout|growth)|股息率|分红率", "div|<dv|<d[py]|yield|股息|分红"),
    "earnings": (
        "<eps>|earnings (per share|growth|surprise|revision)|net (income|profit)|每股收益|净利润",
        "eps|earn|income|profit|<p_?e|<ni>|<sue>|收益|利润|市盈",
    ),
    "roe": ("<roe>|return on equity|净资产收益率", "roe|equity|<pb|净资产"),
    "roa": ("<roa>|return on assets|总资产收益率", "roa|asset|资产"),
    "revenue": ("<revenues?>|sales growth|营业收入|营收", "rev|sales|<ps|收入|营收"),
    "margin": ("(gross|profit|operating) margin|毛利率|净利率", "margin|gross|profit|<[gn]pm|利"),
    "debt": ("debt[- ]to[- ](equity|asset)|资产负债率", "debt|lev|liab|<de>|负债"),
    "cash flow": ("(free|operating) cash ?flow|现金流", "cash|cf|现金"),
    "short interest": ("short interest|融券余额", "short|<si>|融券"),
    "analyst": (
        "analysts?'? (rating|estimate|forecast|revision|target|coverage|recommendation|upgrade)|"
        "分析师(评级|预期|预测|覆盖)",
        "analy|rating|est|forecast|target|rec|分析师|评级|预期",
    ),
    "implied volatility": ("implied vol|隐含波动率", "impl|<iv|隐含"),
    "news sentiment": ("(news|twitter|social media) sentiment|新闻(情绪|舆情)", "sent|news|score|情绪|舆情"),
}
WITHOUT = (
    r"<(no|not|without|lack\w*|instead|proxy|approximat\w+|substitute)>|n['’]t>|"
    "没有|不用|不要|无需|代替|替代|近似|代理"
)
"""A request with one of these may name data only to do without it."""
