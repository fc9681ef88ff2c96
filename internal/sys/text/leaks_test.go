package text

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// wantBlanked tries the text as it is, as one line, and quoted once and twice, as in a JSON log.
func wantBlanked(t *testing.T, said string, secrets ...string) {
	t.Helper()
	for _, form := range []string{said, Printable(said), strconv.Quote(said), strconv.Quote(strconv.Quote(said))} {
		got := Redact(form)
		for _, secret := range secrets {
			if strings.Contains(got, secret) {
				t.Errorf("%s becomes %s", form, got)
			}
		}
		if again := Redact(got); again != got {
			t.Errorf("%s changes again, to %s", got, again)
		}
	}
}

func TestAProxyPasswordIsBlankedInGosOwnErrors(t *testing.T) {
	for _, special := range []string{"/", "#", "?", "%", " ", `"`, `\`, "^", "|", "[", "<", "{", "`", ":/", "/@", "/ ", "#/", `"/`, "ä/"} {
		for _, user := range []string{"bob", "bob@example.com"} {
			t.Run(user+special, func(t *testing.T) {
				proxy := "http://" + user + ":hunter" + special + "zq7@proxy.example:3128"
				_, err := url.Parse(proxy)
				if err == nil {
					t.Fatal("Go takes this URL")
				}
				wantBlanked(t, err.Error(), "hunter", "zq")
				wantBlanked(t, fmt.Sprintf("invalid proxy address %q: %v", proxy, err), "hunter", "zq")
			})
		}
	}
}

func TestEachFormOfANamedSecretIsBlanked(t *testing.T) {
	for _, said := range []string{
		`invalid port ":hunter2"`,
		`Invalid Port ":hunter2" after host`,
		`HTTPS_PROXY=http://bob:a"hunter2@proxy`,
		`{"name":"ETCD_PASSWORD","value":"hunter2"}`,
		`{ "Name" : "etcd_password" , "Value" : "a hunter2" }`,
		"{\r\n\t\"name\": \"ETCD_PASSWORD\",\r\n\t\"value\": \"hunter2\"\r\n}",
		`[{"name":"MTU","value":"1450"},{"name":"DB_PASS","value":"hunter2"}]`,
		`{"key":"API_TOKEN","value":"hunter2"}`,
		`{"value":"a hunter2","name":"ETCD_PASSWORD"}`,
		`[{"value": "1450", "name": "MTU"}, {"value": "hunter2", "name": "ETCD_PASSWORD"}]`,
		`{'name': 'ETCD_PASSWORD', 'value': 'hunter2'}`,
		"- name: ETCD_PASSWORD\n  value: hunter2",
		"- value: hunter2\r\n  name: ETCD_PASSWORD",
		`EnvVar{Name:ETCD_PASSWORD,Value:hunter2,ValueFrom:nil,}`,
		`{Name:MTU Value:1450} {Name:ETCD_PASSWORD Value:hunter2}`,
		`[EnvVar{Name:MTU,Value:1450,},EnvVar{Name:ETCD_PASSWORD,Value:hunter2,}]`,
		`@{Name=ETCD_PASSWORD; Value=hunter2}`,
		`password is: hunter2`,
		`The PASSWORD IS : "a hunter2"`,
		`token was:hunter2`,
		"the password is\thunter2",
		`password is = hunter2`,
		`token value: hunter2`,
		`the secret value is hunter2`,
		`password for bob: hunter2`,
		`password for bob: password is hunter2`,
		"secret: -----BEGIN EC PRIVATE KEY-----\nhunter2==",
		"secret value: -----BEGIN EC PRIVATE KEY-----\nhunter2==",
		`Password for 'https://proxy.example': hunter2`,
		"token:\thunter2",
		"token:\nhunter2",
		"Token:\r\n    hunter2",
		"token\t=\thunter2",
		"token:\u00a0hunter2",
		"token: |\n  hunter2",
		"token: >-\n  hunter2",
		"\"token\":\n  \"a hunter2\"",
		`{"token":"a\"b hunter2"}`,
		"Authorization:\r\n\tCustom hunter2",
		"Bearer\thunter2",
		"--password\thunter2",
		"invalid bearer token hunter2",
		"authorization: failed, and the Cookie: a=b; id=hunter2",
		"WWW-Authenticate: Custom hunter2",
		"X-Authenticate: hunter2",
		"Authorization: OAuth2 hunter2",
		"authorization: Signature hunter2",
		"Authorization: Client hunter2",
		"credentials: [user hunter2]",
		"sent\nBearer\thunter2",
		`{"file":"C:\\k\\config","header":"Bearer\thunter2"}`,
		"C:\\k\\token:\nhunter2",
	} {
		t.Run(said, func(t *testing.T) { wantBlanked(t, said, "hunter2") })
	}
}

// These errors are made up, in the manner of each program's own.
func TestTheCauseOfAnOrdinaryErrorSurvives(t *testing.T) {
	for program, all := range map[string][]string{
		"Calico": {
			`failed to authenticate: etcdserver: no such user`,
			`Failed to Authenticate: the datastore is starting`,
			`failed to re-authenticate: lease 7 was revoked`,
			`failed to get token: i/o timeout`,
			`failed authorization: RBAC: clusterrole "calico-node" not found`,
			`failed to get a token: etcdserver: authentication failed, invalid user ID or password`,
			`failed to renew the token: rpc error: code = Unauthenticated desc = etcdserver: invalid auth token`,
			`could not load the etcd key: tls: private key does not match public key`,
			`failed to check authorization: user name is empty`,
			`error getting ClusterInformation: Get "https://10.43.0.1:443/apis": net/http: TLS handshake timeout`,
			`Unable to create token for CNI kubeconfig error=serviceaccounts "calico-cni-plugin" not found`,
			`Failed to update CNI token, retrying... error=context deadline exceeded`,
			`open C:\var\lib\kubelet\pods\p\volumes\kubernetes.io~secret\node-certs\tls.crt: Access is denied.`,
			`open C:\token\root.pem: Access is denied.`,
			`error="open \\etc\\calico-secrets\\tls.crt: Access is denied."`,
			`cannot allocate new block due to per host block limit`,
			`resource does not exist: Node(win-1) with error: nodes "win-1" not found`,
			`failed to update key: resource does not exist`,
			`Failed to connect to Typha error=dial tcp 192.0.2.7:5473: connectex: No connection could be made`,
			`stat C:\CalicoWindows\nodename: the system cannot find the file specified`,
			`{"name":"KUBERNETES_SERVICE_HOST","value":"10.43.0.1"}`,
			`{"name":"ETCD_KEY_FILE","value":"C:\\k\\etcd.pem"}`,
			`[{"name":"MTU","value":"1450"},{"name":"ETCD_PASSWORD","valueFrom":{}}]`,
		},
		"flannel": {
			`Error registering network: failed to acquire lease: node "win-1" pod cidr not assigned`,
			`Failed to create SubnetManager: error retrieving pod spec for 'kube-flannel/kube-flannel-ds-x7k2p': Unauthorized`,
			`failed to create SubnetManager: open C:\var\run\secrets\kubernetes.io\serviceaccount\token: The system cannot find the path specified.`,
			`error decoding subnet lease JSON: invalid character 'x' looking for beginning of value`,
			`VNI is required to greater than or equal to 4096 on Windows.`,
			`failed to get the management IP of flannel.4096: timeout, failed to get net interface`,
			`loadFlannelSubnetEnv failed: open /run/flannel/subnet.env: no such file or directory`,
			`hcnCreateEndpoint failed in Win32: The object already exists. (0x1392)`,
			`failed to fetch key: client: etcd cluster is unavailable or misconfigured`,
		},
		"client-go": {
			`Unable to authenticate the request: [invalid bearer token, service account token has expired]`,
			`invalid bearer token, token used before issued`,
			`token signature is invalid`,
			`failed to read token: permission denied`,
			"failed to read token:\n\topen C:\\k\\token: Access is denied.",
			`the password is: empty`,
			`the token value is missing`,
			`the token value was rejected`,
			`failed to read the password for admin: permission denied`,
			`the server has asked for the client to provide credentials (get nodes win-1)`,
			`getting credentials: exec: executable aws not found`,
			`failed to refresh token: oauth2: cannot fetch token: 401 Unauthorized`,
			`nodes "win-1" is forbidden: User "system:serviceaccount:kube-system:flannel" cannot get resource "nodes"`,
			`cannot create resource "serviceaccounts/token" in API group "" in the namespace "calico-system"`,
			`tls: failed to verify certificate: x509: certificate has expired or is not yet valid`,
			`k8s.io/client-go@v0.32.0/tools/cache/reflector.go:251: Failed to watch *v1.Node: unknown (get nodes)`,
			`proxyconnect tcp: dial tcp: lookup proxy.example: no such host`,
			`parse "https://192.0.2.1:6443/a b\n": net/url: invalid control character in URL`,
			`error loading config file "C:\k\config": yaml: line 3: did not find expected key`,
			`more than one authentication method found for admin; found [token basicAuth], only one is allowed`,
			`invalid configuration: unable to read client-key C:\k\key.pem for admin due to open C:\k\key.pem: denied`,
		},
	} {
		t.Run(program, func(t *testing.T) {
			for _, said := range all {
				if got := Redact(said); got != said {
					t.Errorf("%s becomes %s", said, got)
				}
			}
		})
	}
}

func TestWhatIsWrongWithAProxysURLSurvives(t *testing.T) {
	got := Redact(`parse "http://bob:a/b@proxy.example:3128": invalid port ":a" after host`)
	const want = `parse "http://bob:[blank]@proxy.example:3128": invalid port ":[blank]" after host`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyOneWordIsLostAfterASecretsName(t *testing.T) {
	if got := Redact("secret value mismatch"); got != "secret [blank] mismatch" {
		t.Errorf("got %s", got)
	}
}
