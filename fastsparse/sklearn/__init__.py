from .sparse_encoder import SparseEncoder
from sklearn.preprocessing import OneHotEncoder
