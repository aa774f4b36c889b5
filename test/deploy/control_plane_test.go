//go:build kubernetes && linux

package deploy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	apiServer = "https://127.0.0.1:6443"
	apiToken  = "only-for-this-test"
	apiCA     = "/run/certs/apiserver.crt"
)

// api reaches the default namespace of the control plane.
type api struct{ web *http.Client }

// startControlPlane runs etcd, the API server and the controllers that the chart relies on.
func startControlPlane(t *testing.T, m *machine) api {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	keyText := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	kubeconfig := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test}}]}`, apiServer, apiCA, apiToken)
	must(t,
		os.WriteFile("/run/accounts.key", keyText, 0o600),
		os.WriteFile("/run/tokens", []byte(apiToken+",admin,1,system:masters\n"), 0o600),
		os.WriteFile("/run/kubeconfig", []byte("---\n"+kubeconfig), 0o600))
	t.Setenv("KUBECONFIG", "/run/kubeconfig")
	start := func(program, flags string) {
		m.start(exec.Command(program, strings.Fields(flags)...), "/run/"+program+".log")
		m.showOnFailure("/run/" + program + ".log")
	}
	start("etcd", `--data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379
		--advertise-client-urls http://127.0.0.1:2379`)
	start("kube-apiserver", `--etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --cert-dir /run/certs
		--advertise-address `+bridgeAddress+` --endpoint-reconciler-type none --service-cluster-ip-range 10.99.0.0/24
		--token-auth-file /run/tokens --service-account-issuer https://localhost
		--service-account-key-file /run/accounts.key --service-account-signing-key-file /run/accounts.key`)

	authorities := x509.NewCertPool()
	a := api{&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}}
	eventually(t, "the API server has a certificate", func() bool {
		text, _ := os.ReadFile(apiCA)
		return bytes.Count(text, []byte("END CERTIFICATE")) == 2 && authorities.AppendCertsFromPEM(text)
	})
	eventually(t, "the API server is ready", func() bool {
		_, err := a.call(http.MethodGet, "", "")
		return err == nil
	})
	start("kube-controller-manager", `--kubeconfig /run/kubeconfig --leader-elect=false --secure-port 0
		--controllers statefulset,job,cronjob,garbagecollector,serviceaccount,pvc-protection,root-ca-cert-publisher`)
	eventually(t, "the controllers run", func() bool {
		_, found := get[object](a, "/serviceaccounts/default")
		return found
	})
	output(t, "kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
	return a
}

func (a api) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, apiServer+"/api/v1/namespaces/default"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+apiToken)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

func get[T any](a api, path string) (value T, found bool) {
	answer, err := a.call(http.MethodGet, path, "")
	found = err == nil && json.Unmarshal(answer, &value) == nil
	return value, found
}

// These are the parts of Kubernetes' objects that a node reads.
type (
	list[T any] struct{ Items []T }

	object struct {
		Metadata struct {
			Name, UID, DeletionTimestamp string
			Labels                       map[string]string
		}
		Data map[string]string
	}

	service struct {
		object
		Spec struct {
			ClusterIP                string
			PublishNotReadyAddresses bool
			Selector                 map[string]string
		}
	}

	pod struct {
		object
		Spec struct {
			Hostname, Subdomain, RestartPolicy string
			InitContainers, Containers         []containerSpec
			Volumes                            []struct {
				Name                  string
				ConfigMap             struct{ Name string }
				PersistentVolumeClaim struct{ ClaimName string }
			}
		}
		Status struct {
			PodIP      string
			Conditions []struct{ Type, Status string }
		}
	}

	containerSpec struct {
		Args []string
		Env  []struct {
			Name, Value string
			ValueFrom   struct {
				FieldRef     struct{ FieldPath string }
				SecretKeyRef struct{ Name, Key string }
			}
		}
		VolumeMounts []struct{ Name, MountPath string }
		Ports        []struct {
			Name          string
			ContainerPort int
		}
		Lifecycle struct {
			PreStop struct{ Exec struct{ Command []string } }
		}
		LivenessProbe, ReadinessProbe probe
	}

	probe struct{ HTTPGet struct{ Path, Port string } }
)
