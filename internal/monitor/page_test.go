package monitor

import "testing"

func TestLinksToMembersPages(t *testing.T) {
	for _, c := range []struct{ admin, host, want string }{
		{"http://:8080", "a.example", "http://a.example:8080/"},
		{"https://0.0.0.0:8443", "2001:db8::1", "https://[2001:db8::1]:8443/"},
		{"http://192.0.2.7:8080", "a.example", "http://192.0.2.7:8080/"},
		{"http://127.0.0.1:8081", "localhost", "http://127.0.0.1:8081/"},
		{"http://127.0.0.1:8080", "a.example", ""},
		{"http://[::]:8080", "0.0.0.0", ""},
		{"", "a.example", ""},
		{"javascript://a.example:1", "a.example", ""},
	} {
		if got := pageURL(c.admin, c.host); got != c.want {
			t.Errorf("%s on %s gives %q, want %q", c.admin, c.host, got, c.want)
		}
	}
}
