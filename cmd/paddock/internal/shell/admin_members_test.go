package shell

import "testing"

func TestAnnouncedAdminPortStaysOnTheHostAsked(t *testing.T) {
	for _, c := range []struct {
		announced, host string
		wantsTLS        bool
		want            string
	}{
		{"http://:9/commands", "asked", false, "http://asked:9/commands"},
		{"http://:9/commands", "asked", true, "https://asked:9/commands"},
		{"https://other:9/zk", "asked", false, "https://asked:9/zk"},
		{"http://:9/zk", "fe80::1%eth0", false, "http://[fe80::1%25eth0]:9/zk"},
		{"http://:9//other", "http", false, "http://http:9//other"},
		{"http://:9/a://other", "asked", false, "http://asked:9/a://other"},
		{"//0//other", "http", false, ""},
		{"http://:99999/zk", "asked", false, ""},
	} {
		if got := parseAdminAddress("\nCommands: "+c.announced, c.host, c.wantsTLS); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
