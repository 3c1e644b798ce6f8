"""Cuts posts into words, straight from their bytes: markup out, `C++` and `node.js` whole."""

import unicodedata
from functools import cache
from html.entities import name2codepoint

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, inlined, kernel
from askwho.index.structures.sparse import seek

GAP, LETTER, UNSPACED = 0, 1, 2
TAG_MARK = "#"
MAX_WORD_BYTES = 48
MAX_WORDS_A_FIELD = 2000
# The start of a listing or log tells its subject; the rest would drown the question.
MAX_WORDS_A_LISTING = 60
_MAX_ELEMENT_BYTES = 4096
_TITLE, _BODY, _TAGS = 0, 1, 2
_MARK_BYTE = ord(TAG_MARK)
_LT, _GT, _AMP, _SLASH, _BANG, _DASH, _SEMI, _HASH, _DOT, _PLUS, _TICK, _LINE = b"<>&/!-;#.+`\n"

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as overlapping pairs of characters.
_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF),
    (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F),
)  # fmt: skip

# Only known elements are markup, so `vector<int>` and `a<b and c>d` in plain text keep their words.
_ELEMENTS = """a abbr article aside audio b blockquote body br caption center code col dd del details div dl
dt em figcaption figure font h1 h2 h3 h4 h5 h6 head header hr html i iframe img ins kbd li link mark meta ol p
path pre s script section small source span strike strong style sub summary sup svg table tbody td th thead tr
tt u ul use video"""


def _name_code(name: str) -> int:
    return int.from_bytes(name.encode()[:7], "big")


_ELEMENT_CODES = np.array(sorted(map(_name_code, _ELEMENTS.split())))
_PRE, _SCRIPT, _STYLE = map(_name_code, ("pre", "script", "style"))
_ENTITY_CODES, _ENTITY_POINTS = np.array(
    sorted((_name_code(name), point) for name, point in {**name2codepoint, "apos": 39}.items())
).T.copy()

# For each byte: its lower case if it is an ASCII letter, `_PLAIN_GAP`, or 0 where it takes a closer look.
_PLAIN_GAP = 1
_ASCII = np.zeros(256, np.uint8)
_ASCII[1:128] = [
    ord(char.lower()) if char.isalnum() or char == "_" else char not in "<&#.+`"
    for char in map(chr, range(1, 128))
]


@cache
def character_classes() -> Array:
    """Each character's part in a word. It is saved with an index, as it follows the Unicode version."""
    classes = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)], np.uint8)
    classes[ord("_")] = LETTER
    for first, last in _UNSPACED_RANGES:
        classes[first : last + 1] *= UNSPACED
    return classes


@kernel
def _read_name(text: Array, at: int, classes: Array, case_bit: int) -> tuple[int, int]:
    code, start = 0, at
    while text[at] < 128 and classes[text[at]] == LETTER:
        if at - start < 7:
            code = code << 8 | text[at] | case_bit
        at += 1
    return code, at


@kernel
def _read_element(text: Array, start: int, classes: Array) -> tuple[int, int]:
    """The name of the HTML tag at `start`, negative if it closes, and its end; or no end if it is text."""
    if text[start + 1] == _BANG and text[start + 2] == _DASH and text[start + 3] == _DASH:
        for at in range(start + 4, start + _MAX_ELEMENT_BYTES):
            if text[at] == 0:
                break
            if text[at] == _GT and text[at - 1] == _DASH and text[at - 2] == _DASH:
                return 0, at + 1
        return 0, 0
    closes = text[start + 1] == _SLASH
    code, name_end = _read_name(text, start + 1 + closes, classes, 32)
    place = seek(_ELEMENT_CODES, 0, len(_ELEMENT_CODES) - 1, code)
    if _ELEMENT_CODES[place] != code:
        return 0, 0
    at, has_value = name_end, False
    while text[at] != _GT and text[at] != _LT and text[at] != 0:
        has_value |= text[at] == 61
        at += 1
    if text[at] != _GT or (at - name_end > 2 and not has_value):
        return 0, 0
    return -code if closes else code, at + 1


@kernel
def _read_entity(text: Array, start: int, classes: Array) -> tuple[int, int]:
    """The character that `&...;` stands for and its end; a lone ampersand stands for itself."""
    if text[start + 1] == _HASH:
        base = 16 if text[start + 2] | 32 == 120 else 10
        at, point = start + 2 + (base == 16), 0
        while at < start + 10 and (48 <= text[at] <= 57 or (base == 16 and 97 <= text[at] | 32 <= 102)):
            point = point * base + (text[at] - 48 if text[at] <= 57 else (text[at] | 32) - 87)
            at += 1
        if text[at] == _SEMI and point:
            return point, at + 1
        return _AMP, start + 1
    code, at = _read_name(text, start + 1, classes, 0)
    place = seek(_ENTITY_CODES, 0, len(_ENTITY_CODES) - 1, code)
    if text[at] == _SEMI and _ENTITY_CODES[place] == code:
        return _ENTITY_POINTS[place], at + 1
    return _AMP, start + 1


@kernel
def _read_wide(text: Array, start: int) -> tuple[int, int]:
    size = 2 if text[start] < 0xE0 else 3 if text[start] < 0xF0 else 4
    point = i64(text[start]) & (0x7F >> size)
    for at in range(start + 1, start + size):
        point = point << 6 | (text[at] & 0x3F)
    return point, start + size


@kernel
def _write_wide(out: Array, start: int, point: int) -> int:
    size = 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for at in range(start + size - 1, start, -1):
        out[at] = 0x80 | (point & 0x3F)
        point >>= 6
    out[start] = (0xF00 >> size) & 0xFF | point
    return start + size


@inlined
def _lower(byte: int) -> int:
    return byte | 32 if 65 <= byte <= 90 else byte


@kernel
def tokenize(text: Array, posts: int, classes: Array) -> tuple[Array, Array, Array]:
    """Packed words, the weight of each, and the number of words up to each post's end.

    `text` packs a title, a body and tags (one a line) for each post. Title words weigh two. A tag
    counts twice too: whole, and as its words.
    """
    out = np.empty(4 * len(text) + 8, np.uint8)
    weights = np.empty(2 * len(text) + 1, np.float32)
    ends = np.empty(posts, np.int64)
    at = size = words = 0
    for number in range(3 * posts):
        field = number % 3
        weight = 2 if field == _TITLE else 1
        limit = field_limit = words + MAX_WORDS_A_FIELD
        if field == _TAGS:
            ahead = at
            while text[ahead]:
                out[size] = _MARK_BYTE
                size += 1
                while text[ahead] and text[ahead] != _LINE:
                    out[size] = _lower(text[ahead])
                    size, ahead = size + 1, ahead + 1
                out[size], weights[words] = 0, weight
                size, words, ahead = size + 1, words + 1, ahead + (text[ahead] == _LINE)
        word = size
        previous = run = 0
        fenced = False
        point = 1
        while point:
            # Most text is ASCII words between plain gaps, which this loop alone gets through.
            while not run:
                letter = _ASCII[text[np.uint64(at)]]
                if letter > _PLAIN_GAP:
                    out[np.uint64(size)] = letter
                    size += 1
                    at += 1
                    continue
                if letter != _PLAIN_GAP:
                    break
                out[np.uint64(size)], weights[np.uint64(words)] = 0, weight
                kept = (word < size) & (size <= word + MAX_WORD_BYTES) & (words < limit)
                size = word = size + 1 if kept else word
                words, at = words + kept, at + 1
            point, after = i64(text[at]), at + 1
            if point >= 128:
                point, after = _read_wide(text, at)
            elif point == _AMP:
                point, after = _read_entity(text, at, classes)
            kind = classes[point] if point < 0x10000 else UNSPACED * (0x20000 <= point < 0x40000)

            if run and kind != UNSPACED:
                if run == 1:
                    size = _write_wide(out, size, previous)
                # This character is read again, once the run's last word is written.
                run, kind, point, after = 0, GAP, 32, at
            elif size > word and kind == GAP:
                follows = text[after] < 128 and classes[text[after]] == LETTER if point else False
                ends_name = size - word == 1 and out[word] >= 97 and not follows
                if point == _DOT and follows and not (text[at - 1] >= 97 and 65 <= text[after] <= 90):
                    kind = LETTER
                elif point == _PLUS and text[after] == _PLUS:
                    out[size] = out[size + 1] = _PLUS
                    size, after = size + 2, after + 1
                elif point == _HASH and ends_name:
                    out[size] = _HASH
                    size += 1
            if kind == LETTER:
                if point < 128:
                    out[size] = _lower(point)
                    size += 1
                else:
                    size = _write_wide(out, size, point)
                at = after
                continue
            if kind == UNSPACED:
                if run:
                    size = _write_wide(out, _write_wide(out, size, previous), point)
                previous, run = point, run + 1

            if word < size <= word + MAX_WORD_BYTES and words < limit:
                out[size], weights[words] = 0, weight
                word, words = size + 1, words + 1
            size = word

            if field == _BODY and text[at] == _LT:
                element, end = _read_element(text, at, classes)
                after = max(after, end)
                if element == _PRE:
                    limit = min(words + MAX_WORDS_A_LISTING, field_limit)
                elif element in (_SCRIPT, _STYLE):
                    limit = words
                elif element in (-_PRE, -_SCRIPT, -_STYLE):
                    limit = field_limit
            elif field == _BODY and point == _TICK and text[after] == _TICK and text[after + 1] == _TICK:
                fenced = not fenced
                limit = min(words + MAX_WORDS_A_LISTING, field_limit) if fenced else field_limit
                after += 2
            at = after
        ends[number // 3] = words
    return out[:size], weights[:words], ends


@kernel
def count_terms(terms: Array, weights: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Sum each post's weights by term, in order of first use. Negative terms are left out."""
    keys = np.empty(len(terms), np.uint32)
    counts = np.empty(len(terms), np.float32)
    cell_ends = np.empty(len(ends), np.int64)
    longest = start = 0
    for end in ends:
        longest, start = max(longest, end - start), end
    mask = 15
    while mask < 2 * longest:
        mask = 2 * mask + 1
    # A place that points before this post's first cell is free, so the table is never cleared.
    cell_at = np.full(mask + 1, -1, np.int64)
    cells = start = 0
    for post in range(len(ends)):
        first = cells
        for word in range(start, ends[post]):
            term = terms[word]
            if term < 0:
                continue
            place = term * 40503 & mask
            while cell_at[place] >= first and keys[cell_at[place]] != term:
                place = (place + 1) & mask
            if cell_at[place] < first:
                cell_at[place], keys[cells], counts[cells] = cells, term, 0
                cells += 1
            counts[cell_at[place]] += weights[word]
        cell_ends[post], start = cells, ends[post]
    return cell_ends, keys[:cells], counts[:cells]
