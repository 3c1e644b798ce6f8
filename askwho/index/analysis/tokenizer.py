"""A tokenizer that works on UTF-8 bytes. It drops HTML markup, and keeps words like `C++` and `node.js`
whole.

In these kernels, `text` holds packed strings (see `string_pool`), and `classes` is `character_classes()`.
"""

import unicodedata
from functools import cache
from html.entities import name2codepoint

import numpy as np

from askwho._util.arrays import Array, Float32Array, Int32Array, Int64Array, UInt8Array
from askwho._util.jit import i64, inlined, kernel, subroutine, u64
from askwho.index.structures.sparse import seek

# Character classes: a separator, a part of a word, and a letter of a script that is written without spaces.
GAP, LETTER, UNSPACED = 0, 1, 2
TAG_MARK = "#"
MAX_WORD_BYTES = 48
MAX_WORDS_A_FIELD = 2000
# Only the start of a code listing or log is indexed, because the rest would outweigh the question's text.
MAX_WORDS_A_LISTING = 60
_MAX_ELEMENT_BYTES = 4096
_TITLE, _BODY, _TAGS = 0, 1, 2
_MARK_BYTE = ord(TAG_MARK)
_LT, _GT, _AMP, _SLASH, _BANG, _DASH, _SEMI, _HASH, _DOT, _PLUS, _TICK, _LINE = b"<>&/!-;#.+`\n"
_EQUALS, _SPACE, _ZERO, _NINE, _UPPER_A, _UPPER_Z, _LOWER_A, _LOWER_F, _LOWER_X = b"= 09AZafx"
_CASE_BIT = 32  # Setting it turns an ASCII letter to lower case.

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as overlapping pairs of characters.
_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF),
    (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F),
)  # fmt: skip

# Only known elements are markup, so `vector<int>` and `a<b and c>d` in plain text keep their words.
ELEMENTS = """a abbr article aside audio b blockquote body br caption center code col dd del details div dl
dt em figcaption figure font h1 h2 h3 h4 h5 h6 head header hr html i iframe img ins kbd li link mark meta ol p
path pre s script section small source span strike strong style sub summary sup svg table tbody td th thead tr
tt u ul use video"""


def _name_code(name: str) -> int:
    """Return the first seven bytes of a name as one integer, which kernels can compare quickly."""
    return int.from_bytes(name.encode()[:7], "big")


_ELEMENT_CODES = np.array(sorted(map(_name_code, ELEMENTS.split())))
_PRE, _SCRIPT, _STYLE = map(_name_code, ("pre", "script", "style"))
_ENTITY_CODES, _ENTITY_POINTS = np.array(
    sorted((_name_code(name), point) for name, point in {**name2codepoint, "apos": 39}.items())
).T.copy()

# A table by byte. It holds the lower case of an ASCII letter or digit, `_PLAIN_GAP` for a byte that always
# separates words, and 0 for a byte that needs the slow path.
_PLAIN_GAP = 1
_ASCII = np.zeros(256, np.uint8)
_ASCII[1:128] = [
    ord(char.lower()) if char.isalnum() or char == "_" else char not in "<&#.+`"
    for char in map(chr, range(1, 128))
]


@cache
def character_classes() -> Array:
    """Return the uint8 class of each code point below 0x10000.

    The table depends on the Unicode version, so it is saved with an index.
    """
    classes = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)], np.uint8)
    classes[ord("_")] = LETTER
    for first, last in _UNSPACED_RANGES:
        classes[first : last + 1] *= UNSPACED
    return classes


@subroutine
def _read_name(text: UInt8Array, at: int, classes: UInt8Array, case_bit: int) -> tuple[int, int]:
    """Return the `_name_code` of the ASCII name at offset `at`, and the offset of its end."""
    code, start = 0, at
    while text[at] < 128 and classes[text[at]] == LETTER:
        if at - start < 7:
            code = code << 8 | i64(text[at]) | case_bit
        at += 1
    return code, at


@subroutine
def _read_element(text: UInt8Array, start: int, classes: UInt8Array) -> tuple[int, int]:
    """Read the HTML tag or comment at `start`, and return its name's code and the offset after it.

    The code is negative for a closing tag, and 0 for a comment. The result is (0, 0) if this is not markup.
    """
    if text[start + 1] == _BANG and text[start + 2] == _DASH and text[start + 3] == _DASH:
        for at in range(start + 4, start + _MAX_ELEMENT_BYTES):
            if text[at] == 0:
                break
            if text[at] == _GT and text[at - 1] == _DASH and text[at - 2] == _DASH:
                return 0, at + 1
        return 0, 0
    closes = text[start + 1] == _SLASH
    code, name_end = _read_name(text, start + 1 + closes, classes, _CASE_BIT)
    place = seek(_ELEMENT_CODES, 0, len(_ELEMENT_CODES) - 1, code)
    if _ELEMENT_CODES[place] != code:
        return 0, 0
    at, has_value = name_end, False
    while text[at] != _GT and text[at] != _LT and text[at] != 0:
        has_value |= text[at] == _EQUALS
        at += 1
    if text[at] != _GT or (at - name_end > 2 and not has_value):
        return 0, 0
    return -code if closes else code, at + 1


@subroutine
def _read_entity(text: UInt8Array, start: int, classes: UInt8Array) -> tuple[int, int]:
    """Return the code point of the HTML entity at `start`, or of a lone "&", and the offset after it."""
    if text[start + 1] == _HASH:
        base = 16 if text[start + 2] | _CASE_BIT == _LOWER_X else 10
        at, point = start + 2 + (base == 16), 0
        while at < start + 10 and (
            _ZERO <= text[at] <= _NINE or (base == 16 and _LOWER_A <= text[at] | _CASE_BIT <= _LOWER_F)
        ):
            digit = i64(text[at])
            point = point * base + (digit - _ZERO if digit <= _NINE else (digit | _CASE_BIT) - _LOWER_A + 10)
            at += 1
        if text[at] == _SEMI and point:
            return point, at + 1
        return _AMP, start + 1
    code, at = _read_name(text, start + 1, classes, 0)
    place = seek(_ENTITY_CODES, 0, len(_ENTITY_CODES) - 1, code)
    if text[at] == _SEMI and _ENTITY_CODES[place] == code:
        return _ENTITY_POINTS[place], at + 1
    return _AMP, start + 1


@subroutine
def _read_utf8(text: UInt8Array, start: int) -> tuple[int, int]:
    """Return the code point of the multi-byte character at `start`, and the offset after it."""
    size = 2 if text[start] < 0xE0 else 3 if text[start] < 0xF0 else 4
    point = i64(text[start]) & (0x7F >> size)
    for at in range(start + 1, start + size):
        point = point << 6 | (text[at] & 0x3F)
    return point, start + size


@subroutine
def _write_utf8(out: UInt8Array, start: int, point: int) -> int:
    """Write a code point of 128 or more at `start`, and return the offset after it."""
    size = 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for at in range(start + size - 1, start, -1):
        out[at] = 0x80 | (point & 0x3F)
        point >>= 6
    out[start] = (0xF00 >> size) & 0xFF | point
    return start + size


@inlined
def _lower(byte: int) -> int:
    return byte | _CASE_BIT if _UPPER_A <= byte <= _UPPER_Z else byte


@kernel
def tokenize(text: UInt8Array, posts: int, classes: UInt8Array) -> tuple[Array, Array, Array]:
    """Split posts into tokens.

    Args:
        text: Three packed strings for each post: its title, its body, and its tags with one on each line.
        posts: The number of posts.
        classes: The class of each character.

    Returns:
        The packed tokens, the float32 weight of each, and the int64 number of tokens up to the end of each
            post. A title's tokens have the weight 2. A tag appears both whole, after `TAG_MARK`, and as its
            words.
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
        word = size  # where the current word starts in `out`
        previous = run = 0  # the last character, and the length, of the current run of `UNSPACED` ones
        fenced = False  # whether this is inside a Markdown code fence
        point = 1  # the current code point, which is 0 at the end of the field
        while point:
            # The fast path, for ASCII words between plain separators.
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
            # The slow path, for one character.
            point, after = i64(text[at]), at + 1
            if point >= 128:
                point, after = _read_utf8(text, at)
            elif point == _AMP:
                point, after = _read_entity(text, at, classes)
            if point < 0x10000:
                kind = classes[point]
            elif 0x20000 <= point < 0x40000:  # These planes hold rare Han characters.
                kind = UNSPACED
            else:
                kind = GAP

            if run and kind != UNSPACED:
                if run == 1:
                    size = _write_utf8(out, size, previous)
                # This character is read again, once the run's last word is written.
                run, kind, point, after = 0, GAP, _SPACE, at
            elif size > word and kind == GAP:
                follows = text[after] < 128 and classes[text[after]] == LETTER if point else False
                ends_name = size - word == 1 and out[word] >= _LOWER_A and not follows
                if (
                    point == _DOT
                    and follows
                    and not (text[at - 1] >= _LOWER_A and _UPPER_A <= text[after] <= _UPPER_Z)
                ):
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
                    size = _write_utf8(out, size, point)
                at = after
                continue
            if kind == UNSPACED:
                if run:
                    size = _write_utf8(out, _write_utf8(out, size, previous), point)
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
def count_terms(terms: Int32Array, weights: Float32Array, ends: Int64Array) -> tuple[Array, Array, Array]:
    """Sum the weights of each post's tokens by term, and return CSR arrays (row ends, terms, counts).

    `terms` and `weights` have an element for each token, and `ends` is as from `tokenize`. Negative terms are
    left out. A post's terms come in the order of their first use.
    """
    keys = np.empty(len(terms), np.uint32)
    counts = np.zeros(len(terms), np.float32)
    cell_ends = np.empty(len(ends), np.int64)
    longest = start = 0
    for end in ends:
        longest, start = max(longest, end - start), end
    mask = 15
    while mask < 2 * longest:
        mask = 2 * mask + 1
    # This is a hash table of terms. A bucket that points before the post's first cell counts as free, so the
    # table never has to be cleared.
    cell_at = np.full(mask + 1, -1, np.int32)
    cells = start = 0
    for post in range(len(ends)):
        first = cells
        for word in range(u64(start), u64(ends[post])):
            term = terms[word]
            if term < 0:
                continue
            place = i64(term) * 40503 & mask
            while (cell_at[u64(place)] >= first) & (keys[u64(max(cell_at[u64(place)], 0))] != term):
                place = (place + 1) & mask
            # A new term takes the next cell. This is written so that it needs no branch.
            is_new = cell_at[u64(place)] < first
            cell = u64(cells if is_new else cell_at[u64(place)])
            cell_at[u64(place)], keys[cell] = cell, term
            counts[cell] += weights[word]
            cells += is_new
        cell_ends[post], start = cells, ends[post]
    return cell_ends, keys[:cells], counts[:cells]
