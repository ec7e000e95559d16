"""Writes this folder's stored files. It is a record of how they were made: run it only with commit bb65a68."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import fastsparse
from fastsparse.sklearn import OneHotEncoder, SparseEncoder

SALES = """\
verdict,id,note,town,shop,tags,size,age,rating,member,when,day
yes,7,first,Alby,01,a|b,1.5,20,4.0,True,2020-01-06T09:30:00+01:00,06/01/2020
no,8,,Brill,02,b,,35,3.5,False,2020-01-07T23:00:00Z,07/01/2020
yes,9,café,Alby,01,,0,50,4.0,True,2020-07-06T10:00:00,06/07/2020
maybe,10,last,Corfe,03,c|a,-999.0,,5.0,False,2020-01-12,12/01/2020
no,11,x,Alby,04,a,-999,61,4,True,2021-03-28T01:30:00Z,28/03/2021
yes,12,y,東京,02,b|c,2.25,18,1.0,False,,
"""
SHOPS = "shop;region;goods;floor\n01;north;tea|jam;1,5\n02;south;tea;20\n03;north;;0,25\n"
SPEC = {
    "label": "verdict",
    "keep": ["id", "note"],
    "missing": ["-999"],
    "join": [{"file": "shops.csv", "key": "shop", "decimal": ","}],
    "extract": [{"name": "initial", "column": "town", "pattern": "^(.)"}],
    "time": [
        {"name": "hour", "column": "when", "part": "hour", "time_zone": "Europe/Paris"},
        {"name": "weekday", "column": "day", "part": "weekday", "time_format": "%d/%m/%Y"},
    ],
    "features": [
        {"one_hot": ["town"], "min_frequency": 2},
        {"one_hot": ["rating", "size", "member", "region", "initial", "hour", "weekday"]},
        {"multi_hot": ["tags", "goods"]},
        {"numeric": ["size", "floor"]},
        {"numeric": ["age"], "log_scale": True},
        {"bins": ["age"]},
        {"hash": ["rating", "member", "shop"]},
        {"cross": ["town", "age"]},
        {"hash_cross": ["town", "rating"]},
    ],
}

Path("sales.csv").write_text(SALES)
Path("shops.csv").write_text(SHOPS)
data = fastsparse.build("sales.csv", SPEC, "sales.npz")
fastsparse.build("sales.csv", SPEC, "compressed.npz", compress=True)
shutil.rmtree("shards", ignore_errors=True)
fastsparse.build("sales.csv", SPEC, "shards", shard_rows=4)
data.encoding.save("encoding.npz")
Path("encoding.pickle").write_bytes(pickle.dumps(data.encoding))
Path("spec.pickle").write_bytes(pickle.dumps(fastsparse.Spec(**SPEC)))
Path("sparse_encoder.pickle").write_bytes(pickle.dumps(SparseEncoder(fastsparse.Spec(**SPEC)).fit("sales.csv")))
Path("one_hot_encoder.pickle").write_bytes(pickle.dumps(OneHotEncoder().fit([["Alby", 3], ["Brill", 4]])))
Path("names.txt").write_text("".join(f"{name}\n" for name in data.feature_names if "=#" not in name))

frame = pd.DataFrame(
    {
        "y": [1, 0, 2.5],
        "id": [104257, None, 3],
        "share": np.array([0.1, 1e-7, 2], np.float32),
        "member": [True, False, True],
        "when": pd.to_datetime(["2020-01-06 09:30", "2020-01-07 00:00", None]),
        "tags": [[1, 2], [], [2]],
    }
)
frame.to_parquet("typed.parquet")
columns = "id,share,member,when"
fastsparse.build("typed.parquet", output="typed.npz", label="y", one_hot=columns, multi_hot="tags", hash=columns)

formats = {"clock": "%H%M", "epoch": "%s", "named": "%Y-%m-%d %H:%M %Z"}
times = [{"name": f"{name}_hour", "column": name, "part": "hour", "time_format": own} for name, own in formats.items()]
record = {"clock": "115", "epoch": "1700000000", "named": "2024-03-15 23:00 GMT"}
data = fastsparse.build([record], time=times, time_zone="Asia/Tokyo", ignore=list(formats))
Path("times.pickle").write_bytes(pickle.dumps(data.encoding))

# What today's training refuses or reads otherwise.
formats = {"half": "%I:%M", "both": "%H:%M %p", "day": "%a %H:%M", "zone": "%Y-%m-%d %H:%M %Z", "offset": "%H:%M%z"}
times = [{"name": f"{name}_hour", "column": name, "part": "hour", "time_format": own} for name, own in formats.items()]
times.append({"name": "late_hour", "column": "late", "part": "hour"})
Path("lenient.csv").write_text(
    "half,both,day,zone,offset,late,shop\n"
    "12:30,03:00 PM,Tue 09:00,2024-03-15 23:00 PST,10:00+0200,2040-07-01T12:00Z,8.0\n"
    "03:30,15:00 PM,Wed 10:00,2024-03-15 22:00 PST,11:00+0200,2024-07-01T12:00Z,8\n"
)
Path("lenient-shops.csv").write_text("shop,region\n8,north\n")
join = [{"file": "lenient-shops.csv", "key": "shop"}]
hours = [entry["name"] for entry in times]
fastsparse.build(
    "lenient.csv", output="lenient.npz", time=times, time_zone="Europe/Paris", join=join, one_hot=[*hours, "region"]
)
