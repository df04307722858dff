import pandas as pd
import polars as pl

from rglm.base.vectors import as_series


def test_a_polars_column_keeps_its_time_zone():
    moments = pd.Series(pd.to_datetime(["2024-03-01 00:30", None])).dt.tz_localize("Asia/Tokyo")
    converted = as_series(pl.from_pandas(moments))
    assert converted.dt.day.iloc[0] == 1
    assert converted.iloc[0] == moments.iloc[0]
    assert converted.isna().to_list() == [False, True]
