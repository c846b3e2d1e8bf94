"""Absent: importing it says what to use."""

raise ImportError(
    "hmmrs.jieba has no posseg: it only tokenises. "
    "Train an hmmrs.Tagger for parts of speech, or keep jieba.posseg for them."
)
