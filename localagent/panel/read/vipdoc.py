"""TongDaXin's daily files, vipdoc/sz/lday/sz000001.day: raw prices in records of 32 bytes."""

import re
from pathlib import PurePath

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.panel.symbols import is_index

PRICES = ("open", "high", "low", "close")
RECORD = np.dtype([(name, "<u4") for name in ("date", *PRICES)] + [("amount", "<f4"), ("volume", "<u4"), ("", "V4")])
_STOCK = re.compile(r"sh6[08]|sz[03]0|bj(4|8[378]|92)", re.IGNORECASE)


def is_daily_file(file: PurePath) -> bool:
    return bool(re.fullmatch(r"(sh|sz|bj)\d{6}\.day", file.name, re.IGNORECASE))


def is_stock(code: str) -> bool:
    return bool(_STOCK.match(code))


def read_daily_file(raw: bytes, code: str) -> pl.DataFrame:
    if len(raw) % RECORD.itemsize:
        raise InputError("it is cut short or damaged: TongDaXin's daily records are 32 bytes each")
    records = np.frombuffer(raw, RECORD)
    per_yuan = 100.0
    if not is_stock(code) and not is_index(code):
        # Funds and bonds are quoted more finely, by a power of ten that their amounts give away.
        traded = records[(records["volume"] > 0) & (records["amount"] > 0) & (records["close"] > 0)]
        ratios = traded["close"] / (traded["amount"].astype(float) / traded["volume"])
        per_yuan = 1000.0 if len(traded) and round(np.log10(np.median(ratios))) in (1, 3) else per_yuan
    columns = {name: records[name] / per_yuan for name in PRICES}
    sizes = {name: records[name].astype(float) for name in ("volume", "amount")}
    return pl.DataFrame({"date": records["date"].copy(), **columns, **sizes})
