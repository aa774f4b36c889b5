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

// ErrNoLogins marks a JAAS file that is well formed, and has nothing for a server.
var ErrNoLogins = errors.New("no client can log in with SASL")

// Section is what a server takes from its section of a JAAS file.
type Section struct {
	Users             Users  // from the options user_<name>="password"; nil if there is none
	Keytab, Principal string // of the Kerberos login module; empty if there is none
}

// LoadSection reads one section of a JAAS file. An empty name means "Server". No error quotes a password.
func LoadSection(path, name string) (Section, error) {
	file, err := os.Open(path)
	if err != nil {
		return Section{}, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, textunicode.BOMOverride(textunicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxJAASBytes+1))
	if err != nil {
		return Section{}, err
	}
	if len(text) > maxJAASBytes {
		return Section{}, fmt.Errorf("%s is larger than %d bytes", path, maxJAASBytes)
	}
	section, err := parseJAAS(string(text), cmp.Or(name, "Server"))
	if err != nil {
		return Section{}, fmt.Errorf("%s: %w", path, err)
	}
	return section, nil
}

// jaasParser reads: { section "{" { module flag { option "=" value } ";" } "}" ";" }.
// The first error sticks, and makes the rest of the input look like its end.
type jaasParser struct {
	scanner scanner.Scanner
	token   rune // scanner.Ident for a word or a quoted string
	text    string
	err     error
}

func parseJAAS(text, name string) (Section, error) {
	var p jaasParser
	p.scanner.Init(strings.NewReader(text))
	p.scanner.Mode = scanner.ScanIdents | scanner.ScanComments | scanner.SkipComments
	p.scanner.IsIdentRune = func(r rune, _ int) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-$*@", r)
	}
	p.scanner.Error = func(_ *scanner.Scanner, message string) { p.fail(message) }

	var section Section
	isFound := false
	p.advance()
	for p.token != scanner.EOF {
		isWanted := p.word("a section's name") == name
		if isWanted && isFound {
			p.fail("a second " + name + " section")
		}
		isFound = isFound || isWanted
		p.expect('{')
		for p.token == scanner.Ident {
			class, options := p.module()
			if isWanted {
				p.takePasswords(options, &section)
				p.takeKerberos(class, options, &section)
			}
			p.expect(';')
		}
		p.expect('}')
		if p.token == ';' {
			p.advance()
		}
	}
	switch {
	case p.err != nil:
		return Section{}, p.err
	case !isFound:
		return Section{}, fmt.Errorf("%w: it has no section named %q", ErrNoLogins, name)
	case section.Users == nil && section.Keytab == "":
		const lack = `has no user_<name>="password" option and no Krb5LoginModule`
		return Section{}, fmt.Errorf("%w: its %s section %s", ErrNoLogins, name, lack)
	}
	return section, nil
}

func (p *jaasParser) module() (class string, options map[string]string) {
	class = p.word("a login module")
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.text)) {
		p.fail("expected required, requisite, sufficient or optional")
	}
	p.advance()
	options = map[string]string{}
	for p.token == scanner.Ident {
		option := p.word("an option")
		p.expect('=')
		options[option] = p.word("a value in quotes")
	}
	return class, options
}

func (p *jaasParser) takePasswords(options map[string]string, section *Section) {
	for option := range options {
		user, isUser := strings.CutPrefix(option, "user_")
		if !isUser || user == "" {
			continue
		}
		if section.Users == nil {
			section.Users = Users{}
		}
		section.Users[user] = p.literal(options, option)
	}
}

// takeKerberos ignores the module's other options, which concern calls to a KDC. A server makes none.
func (p *jaasParser) takeKerberos(class string, options map[string]string, section *Section) {
	if !strings.HasSuffix(class, "Krb5LoginModule") {
		return
	}
	if section.Keytab != "" {
		p.fail(`a second Krb5LoginModule; to accept several principals, use one keytab and principal="*"`)
	}
	section.Keytab = p.literal(options, "keyTab")
	if kind, path, _ := strings.Cut(section.Keytab, ":"); strings.EqualFold(kind, "file") {
		section.Keytab = path
	}
	section.Principal = p.literal(options, "principal")
	if section.Keytab == "" || section.Principal == "" {
		p.fail("a server's Krb5LoginModule needs the options keyTab and principal")
	}
}

// literal refuses a value in which Java would substitute a property. As a password, its text would be public.
func (p *jaasParser) literal(options map[string]string, option string) string {
	if strings.Contains(options[option], "${") {
		p.fail(fmt.Sprintf("%.80q refers to a Java property, which cannot be expanded; write its value", option))
	}
	return options[option]
}

func (p *jaasParser) advance() {
	p.token = p.scanner.Scan()
	p.text = p.scanner.TokenText()
	if p.token == '"' || p.token == '\'' {
		p.text = p.quoted(p.token)
		p.token = scanner.Ident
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
