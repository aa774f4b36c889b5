package sasl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxJAASBytes = 4 << 20

// LoadUsers reads the user_<name>="password" options of one section of a JAAS
// file. An empty section means "Server". No error quotes a password.
func LoadUsers(path, section string) (Users, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, textunicode.BOMOverride(textunicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxJAASBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxJAASBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxJAASBytes)
	}
	users, err := parseJAAS(string(text), cmp.Or(section, "Server"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return users, nil
}

// jaasParser reads: { section "{" { module flag { option "=" value } ";" } "}" ";" }.
// The first error sticks, and makes the rest of the input look like its end.
type jaasParser struct {
	scanner scanner.Scanner
	token   rune // scanner.Ident for a word or a quoted string
	text    string
	err     error
}

func parseJAAS(text, section string) (Users, error) {
	var p jaasParser
	p.scanner.Init(strings.NewReader(text))
	p.scanner.Mode = scanner.ScanIdents | scanner.ScanComments | scanner.SkipComments
	p.scanner.IsIdentRune = func(r rune, _ int) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-$*@", r)
	}
	p.scanner.Error = func(_ *scanner.Scanner, message string) { p.fail(message) }

	var users Users
	for p.advance(); p.token != scanner.EOF; {
		wanted := p.word("a section's name") == section
		if wanted && users != nil {
			p.fail("a second " + section + " section")
		} else if wanted {
			users = Users{}
		}
		p.expect('{')
		for p.token == scanner.Ident {
			p.module(wanted, users)
		}
		p.expect('}')
		if p.token == ';' {
			p.advance()
		}
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case users == nil:
		return nil, fmt.Errorf("it has no section named %q", section)
	case len(users) == 0:
		return nil, errors.New("its " + section + ` section has no user_<name>="password" option`)
	}
	return users, nil
}

func (p *jaasParser) module(wanted bool, users Users) {
	if wanted && strings.Contains(p.text, "Krb5") {
		p.fail(fmt.Sprintf("%.100q asks for Kerberos, which is not supported; use DigestLoginModule", p.text))
	}
	p.word("a login module")
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.text)) {
		p.fail("expected required, requisite, sufficient or optional")
	}
	p.advance()
	for p.token == scanner.Ident {
		user, isUser := strings.CutPrefix(p.word("an option"), "user_")
		p.expect('=')
		if wanted && isUser && strings.Contains(p.text, "${") {
			// Java would substitute a property; as a literal, the password would be public.
			p.fail(fmt.Sprintf("the password of %.80q refers to a Java property, which cannot be expanded", user))
		}
		password := p.word("a value in quotes")
		if wanted && isUser && user != "" {
			users[user] = password
		}
	}
	p.expect(';')
}

func (p *jaasParser) advance() {
	p.token, p.text = p.scanner.Scan(), p.scanner.TokenText()
	if p.token == '"' || p.token == '\'' {
		p.token, p.text = scanner.Ident, p.quoted(p.token)
	}
	if p.err != nil {
		p.token = scanner.EOF
	}
}

func (p *jaasParser) quoted(closing rune) string {
	var text strings.Builder
	for {
		r := p.scanner.Next()
		switch r {
		case closing:
			return text.String()
		case '\n', scanner.EOF:
			p.fail("a quote is not closed")
			return ""
		case '\\':
			r = p.escape()
		}
		text.WriteRune(r)
	}
}

// escape follows Java's StreamTokenizer: C's letters, octal, or the character itself.
func (p *jaasParser) escape() rune {
	r := p.scanner.Next()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	if r < '0' || r > '7' {
		return r
	}
	digits := string(r)
	maxDigits := 2
	if r <= '3' {
		maxDigits = 3
	}
	for len(digits) < maxDigits && '0' <= p.scanner.Peek() && p.scanner.Peek() <= '7' {
		digits += string(p.scanner.Next())
	}
	code, _ := strconv.ParseUint(digits, 8, 8) // at most 377
	return rune(code)
}

func (p *jaasParser) word(what string) string {
	text := p.text
	if p.token != scanner.Ident {
		p.fail("expected " + what)
	}
	p.advance()
	return text
}

func (p *jaasParser) expect(token rune) {
	if p.token != token {
		p.fail(fmt.Sprintf("expected %q", token))
	}
	p.advance()
}

func (p *jaasParser) fail(message string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: %s", cmp.Or(p.scanner.Line, p.scanner.Pos().Line), message)
	}
}
