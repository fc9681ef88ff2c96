package text

import (
	"strings"
	"testing"
)

func TestSecretsAreBlanked(t *testing.T) {
	for _, said := range []string{
		`Get "https://admin:hunter2@192.0.2.1:6443/": refused`, `https://admin:a@b/hunter2@host`, `https://hunter2@host/`,
		`password=hunter2`, `PASSWORD: hunter2`, `{"token":"a hunter2"}`, `msg="{\"client_secret\": \"a hunter2\"}"`,
		`{User:a Password:hunter2}`, `rest.Config{BearerToken:"hunter2"}`, `map[apiKey:hunter2]`, `KeyData:[]uint8{0x1, hunter2}`,
		`Password     : hunter2`, `$token = 'it''s hunter2'`, `@{Secret=hunter2; User=a}`, `-Password hunter2`, `run --etcd-password "a hunter2"`,
		`Authorization: Bearer hunter2`, `got Bearer hunter2hunter2`, `eyJhbGciOiJub25lIn0.hunter2.c2ln`, `abcdef.hunter2aaaaaaaaa`,
		`K10abcdef::server:hunter2`, `FLANNEL_MTU=1450TOKEN=hunter2`, `password="never closed hunter2`,
		`Authorization: Negotiate hunter2`, `proxy-authorization: ntlm hunter2`, `AUTHORIZATION=Custom hunter2`, `Authorization: Token hunter2`, `sent bearer hunter2`,
		`Authorization: Digest username="a", response="hunter2"`, `map[Authorization:[Negotiate hunter2]]`, `Set-Cookie: a=b; id=hunter2`,
		`dial bob:hunter2@proxy:3128`, `HTTPS_PROXY=corp\bob:hun@hunter2@proxy`, `curl -u bob:hunter2 https://h`,
		`invalid token "hunter2"`, `bad password 'a hunter2'`, `invalid token hunter2`, `the password is hunter2`, "secret `hunter2` was refused",
		`PASS=hunter2`, `DB_PW: hunter2`, `auth=hunter2`, `--key hunter2`, `<Password>hunter2</Password>`, `ConvertTo-SecureString "hunter2"`,
		`https://h/blob?sig=hunter2`, `https://h/?a=b&X-Amz-Signature=hunter2&c=d`, `GET /login?code=hunter2`,
	} {
		t.Run(said, func(t *testing.T) {
			got := Redact(said)
			if strings.Contains(got, "hunter2") {
				t.Errorf("the secret is still in %s", got)
			}
			if !strings.Contains(got, Blank) {
				t.Errorf("nothing shows that a secret was in %s", got)
			}
			if again := Redact(got); again != got {
				t.Errorf("%s changes again, to %s", got, again)
			}
		})
	}
}

func TestADiagnosisIsKept(t *testing.T) {
	for _, said := range []string{
		"error getting ClusterInformation: connection is unauthorized: Unauthorized",
		"failed to refresh the token: Unauthorized", `reading the token: open C:\token: access denied`, `tokenFile=C:\k\token`,
		"the token has expired", "token is not valid", `unknown key "timout"`,
		"failed to allocate for range 0: no IP addresses available in range set: 10.42.2.1-10.42.2.254",
		`error while hcn.GetNetworkByName(OVNKubernetesHybridOverlayNetwork): Network name "vxlan0" not found`,
		"Get https://h:6443/apis/crd.projectcalico.org/v1/clusterinformations/default: ABCDEF00-0000-4000-8000-000000000001",
	} {
		if got := Redact(said); got != said {
			t.Errorf("%s becomes %s", said, got)
		}
	}
}
