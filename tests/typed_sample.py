"""One small table with a column of each common type, and the text that spells it."""

import pyarrow as pa

TABLE = pa.table(
    {
        "y": [1, 0, 1, 1],
        "id": [10, 9, None, -4],
        "word": ["b", None, " a", "b"],
        "share": [0.1, 2.0, None, 1e-7],
        "flag": [True, None, False, True],
        "tags": [["x", "y", "x"], [], None, [" y", None]],
    }
)
CSV = "y,id,word,share,flag,tags\n1,10,b,0.1,true,x|y|x\n0,9,,2,,\n1,,a,,false,\n1,-4,b,1e-07,true,y\n"
SPEC = {"label": "y", "one_hot": "id,word,share,flag", "multi_hot": "tags"}
