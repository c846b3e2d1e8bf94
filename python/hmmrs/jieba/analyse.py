"""Absent: importing it says what to use."""

raise ImportError(
    "hmmrs.jieba has no analyse: it only tokenises. For keywords, give hmmrs.cut to "
    "scikit-learn's TfidfVectorizer, or keep jieba.analyse for them."
)
