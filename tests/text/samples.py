"""Small texts, written for these tests."""

CORPUS = [
    line.split()
    for line in [
        "我们 喜欢 喝 绿茶 。",
        "他们 喜欢 在 茶馆 里 下棋 。",
        "这 是 一个 非常 好 的 方案 ！",
        "图书馆 里 有 一个 安静 的 茶馆 。",
        "我们 在 图书馆 看 书 ， 他们 在 公园 下棋 。",
        "绿茶 的 价格 是 25 元 。",
        "非常 安静 的 公园 里 有 老人 看 书 。",
        "2031年 的 方案 用 Rust 写 。",
    ]
]

TAGGED = [
    [tuple(pair.split("/")) for pair in line.split()]
    for line in [
        "the/DET cats/NOUN sleep/VERB quietly/ADV",
        "a/DET dog/NOUN barked/VERB loudly/ADV",
        "dogs/NOUN chased/VERB the/DET cats/NOUN",
        "Anna/PROPN walked/VERB slowly/ADV",
        "the/DET sleep/NOUN helped/VERB Boris/PROPN",
        "birds/NOUN jumped/VERB quickly/ADV",
    ]
]

LINES = [
    "研究生命的起源需要很长时间。今天天气不错，我们去公园散步吧！",
    "",
    "  網絡連接已經斷開，請稍後再試。\t謝謝 ",
    "详见https://example.org/a_b?x=1&y=2，或发到mei.lin@example.org邮箱",
    "售价12,480.5元的ＸＫ３００在2031-04-09上市👨‍👩‍👧‍👦𠮷祥如意",
    "中华人民共和国成立于1949年",
    'The "quick" brown fox\\',
]

# Characters of every kind that the rules tell apart, for random texts.
AWKWARD = (
    "的一是研究生命绿茶網絡𠮷〇々。，！“”…·—  \t\n\r\u3000\xa0\x00\x1c"
    "aZéЯ_'’&.-+#@:/%,0159Ａ５．％あーカ한ᄀ\u0301\u200d\ufe0f\u20e3\U000e0100👩🏽🇨🇳©\u0600\ufeff"
)
