"""TongDaXin's formulas: `DIF:EMA(C,12)-EMA(C,26); XG:CROSS(DIF,0);`."""
