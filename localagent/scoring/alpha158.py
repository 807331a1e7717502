"""The 158 features of Qlib's Alpha158 handler (MIT licence), under its names and in its notation."""

WINDOWS = (5, 10, 20, 30, 60)

_BODY_TOP, _BODY_BOTTOM, _RANGE = "Greater($open, $close)", "Less($open, $close)", "($high - $low + 1e-12)"
_CANDLES = {
    "KMID": "($close - $open) / $open",
    "KLEN": "($high - $low) / $open",
    "KMID2": f"($close - $open) / {_RANGE}",
    "KUP": f"($high - {_BODY_TOP}) / $open",
    "KUP2": f"($high - {_BODY_TOP}) / {_RANGE}",
    "KLOW": f"({_BODY_BOTTOM} - $low) / $open",
    "KLOW2": f"({_BODY_BOTTOM} - $low) / {_RANGE}",
    "KSFT": "(2 * $close - $high - $low) / $open",
    "KSFT2": f"(2 * $close - $high - $low) / {_RANGE}",
    **{f"{price.upper()}0": f"${price} / $close" for price in ("open", "high", "low", "vwap")},
}


def _rolling(d: int) -> dict[str, str]:
    rises, falls = (f"Mean($close {sign} Ref($close, 1), {d})" for sign in "><")
    newest_high, newest_low = f"IdxMax($high, {d})", f"IdxMin($low, {d})"
    activity = "Abs($close / Ref($close, 1) - 1) * $volume"
    return {
        "ROC": f"Ref($close, {d}) / $close",
        "MA": f"Mean($close, {d}) / $close",
        "STD": f"Std($close, {d}) / $close",
        "BETA": f"Slope($close, {d}) / $close",
        "RSQR": f"Rsquare($close, {d})",
        "RESI": f"Resi($close, {d}) / $close",
        "MAX": f"Max($high, {d}) / $close",
        "MIN": f"Min($low, {d}) / $close",
        "QTLU": f"Quantile($close, {d}, 0.8) / $close",
        "QTLD": f"Quantile($close, {d}, 0.2) / $close",
        "RANK": f"Rank($close, {d})",
        "RSV": f"($close - Min($low, {d})) / (Max($high, {d}) - Min($low, {d}) + 1e-12)",
        "IMAX": f"{newest_high} / {d}",
        "IMIN": f"{newest_low} / {d}",
        "IMXD": f"({newest_high} - {newest_low}) / {d}",
        "CORR": f"Corr($close, Log($volume + 1), {d})",
        "CORD": f"Corr($close / Ref($close, 1), Log($volume / Ref($volume, 1) + 1), {d})",
        "CNTP": rises,
        "CNTN": falls,
        "CNTD": f"{rises} - {falls}",
        **_shares_of_change("SUM", "$close", d),
        "VMA": f"Mean($volume, {d}) / ($volume + 1e-12)",
        "VSTD": f"Std($volume, {d}) / ($volume + 1e-12)",
        "WVMA": f"Std({activity}, {d}) / (Mean({activity}, {d}) + 1e-12)",
        **_shares_of_change("VSUM", "$volume", d),
    }


def _shares_of_change(stem: str, x: str, d: int) -> dict[str, str]:
    gains, losses = f"Sum(Greater({x} - Ref({x}, 1), 0), {d})", f"Sum(Greater(Ref({x}, 1) - {x}, 0), {d})"
    total = f"(Sum(Abs({x} - Ref({x}, 1)), {d}) + 1e-12)"
    shares = {"P": gains, "N": losses, "D": f"({gains} - {losses})"}
    return {stem + letter: f"{part} / {total}" for letter, part in shares.items()}


ALPHA158 = _CANDLES | {f"{name}{d}": formula for d in WINDOWS for name, formula in _rolling(d).items()}
"""Name -> formula for the `qlib` dialect. Those of one window stand together, since they share subexpressions."""
