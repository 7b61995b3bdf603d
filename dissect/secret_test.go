package dissect

import "testing"

func TestSecretNames(t *testing.T) {
	for name, want := range map[string]bool{
		"password": true, "PASSWD": true, "lobbyPassword2": true, "old_passwd": true,
		"": false, "pass": false, "passwor": false, "passengers": false,
	} {
		if got := IsSecretName(name); got != want {
			t.Errorf("IsSecretName(%q) = %v, want %v", name, got, want)
		}
	}
}
