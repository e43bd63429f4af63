package events

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// scanner reads the JSON that Hive writes, which encoding/json refuses: strings
// can hold raw control characters, and an object's key can be an array.
// The first error sticks, and every later read returns a zero value.
type scanner struct {
	text            string
	at              int
	depth, maxDepth int
	err             error
}

// fail never quotes the text, which can hold secrets.
func (s *scanner) fail(problem string) {
	if s.err != nil {
		return
	}
	if s.at >= len(s.text) {
		problem = "cut short: " + problem
	}
	s.err = fmt.Errorf("%s at byte %d", problem, s.at)
	s.at = len(s.text)
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// acceptText is accept for a run of bytes, with no white space before it.
func (s *scanner) acceptText(text string) bool {
	if !strings.HasPrefix(s.text[s.at:], text) {
		return false
	}
	s.at += len(text)
	return true
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.fail("expected " + strconv.QuoteRune(rune(c)))
	}
}

func (s *scanner) open(c byte) {
	s.expect(c)
	if s.depth++; s.depth > s.maxDepth {
		s.fail(fmt.Sprintf("nested deeper than the limit of %d levels", s.maxDepth))
	}
}

func (s *scanner) close(c byte) {
	s.expect(c)
	s.depth--
}

// each calls item for every comma-separated item between two brackets.
func (s *scanner) each(opening, closing byte, item func()) {
	s.open(opening)
	for more := s.peek() != closing; more && s.err == nil; more = s.accept(',') {
		item()
	}
	s.close(closing)
}

// members calls member for each key of an object. It must consume the value.
func (s *scanner) members(member func(key string)) {
	s.each('{', '}', func() {
		key := s.string()
		s.expect(':')
		member(key)
	})
}

// finish returns the first error, counting text left over as one.
func (s *scanner) finish() error {
	if s.peek(); s.at < len(s.text) {
		s.fail("unexpected text after the end")
	}
	return s.err
}

// skip passes a value without allocating.
func (s *scanner) skip() {
	switch s.peek() {
	case '"':
		s.rawString()
	case '[':
		s.each('[', ']', s.skip)
	case '{':
		s.each('{', '}', func() {
			s.skip()
			s.expect(':')
			s.skip()
		})
	default:
		s.literal()
	}
}

// literal reads a number, true, false or null.
func (s *scanner) literal() string {
	s.peek()
	start := s.at
	for ; s.at < len(s.text); s.at++ {
		c := s.text[s.at]
		if (c < '0' || c > '9') && (c < 'a' || c > 'z') && c != '-' && c != '+' && c != '.' && c != 'E' {
			break
		}
	}
	if s.at == start {
		s.fail("expected a value")
		return ""
	}
	return s.text[start:s.at]
}

func (s *scanner) integer(bits int) int64 {
	n, err := strconv.ParseInt(s.literal(), 10, bits)
	if err != nil {
		s.fail(fmt.Sprintf("expected a %d-bit integer", bits))
		return 0
	}
	return n
}

// rawString returns a string's content with its escapes in place.
func (s *scanner) rawString() string {
	s.expect('"')
	start := s.at
	for i := start; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case '"':
			s.at = i + 1
			return s.text[start:i]
		}
	}
	s.at = len(s.text)
	s.fail("expected the end of a string")
	return ""
}

// string may return a substring of the text, and leaves invalid UTF-8 to normalisation.
func (s *scanner) string() string {
	text, ok := unescape(s.rawString())
	if !ok {
		s.fail("bad escape in the string that ends")
	}
	return text
}

func (s *scanner) stringOrNull() string {
	if s.peek() == 'n' && strings.HasPrefix(s.text[s.at:], "null") {
		s.at += len("null")
		return ""
	}
	return s.string()
}

func unescape(raw string) (string, bool) {
	if strings.IndexByte(raw, '\\') < 0 {
		return raw, true
	}
	out := make([]byte, 0, len(raw))
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\\' {
			i++ // rawString never ends on a lone backslash
			switch c = raw[i]; c {
			case '"', '\\', '/':
			case 'b', 'f', 'n', 'r', 't':
				c = "\b\f\n\r\t"[strings.IndexByte("bfnrt", c)]
			default:
				r, size := unicodeEscape(raw[i-1:])
				if size == 0 {
					return "", false
				}
				out = utf8.AppendRune(out, r)
				i += size - 2
				continue
			}
		}
		out = append(out, c)
	}
	return unsafe.String(unsafe.SliceData(out), len(out)), true
}

// unicodeEscape reads a leading \uXXXX, or a surrogate pair of them. The size is 0 if there is none.
func unicodeEscape(text string) (r rune, size int) {
	r, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(text[6:]); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}
