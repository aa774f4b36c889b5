//go:build kubernetes && linux

package deploy

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const nodePause = 300 * time.Millisecond

// node stands in for the scheduler, the kubelet, the volumes and the cluster's DNS.
type node struct {
	*machine
	api

	mu         sync.Mutex
	stalled    string               // a pod that is left pending, as when its node is lost
	containers map[string]container // the latest of each pod's name
}

func startNode(t *testing.T) *node {
	m := newMachine(t)
	n := &node{machine: m, api: startControlPlane(t, m), containers: map[string]container{}}
	var workers sync.WaitGroup
	workers.Go(func() {
		seen := map[string]bool{}
		for rest(t.Context()) {
			pods, _ := get[list[pod]](n.api, "/pods")
			n.publishNames(pods.Items)
			for _, p := range pods.Items {
				if !seen[p.Metadata.UID] {
					seen[p.Metadata.UID] = true
					workers.Go(func() { n.runPod(t.Context(), p) })
				}
			}
		}
	})
	t.Cleanup(workers.Wait)
	return n
}

func rest(ctx context.Context) (goOn bool) {
	time.Sleep(nodePause)
	return ctx.Err() == nil
}

func (n *node) stall(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stalled = name
}

func (n *node) isStalled(name string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.stalled == name
}

func (n *node) containerOf(name string) container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.containers[name]
}

func (p pod) ready() bool {
	for _, c := range p.Status.Conditions {
		if c.Type == "Ready" {
			return c.Status == "True" && p.Metadata.DeletionTimestamp == ""
		}
	}
	return false
}

func (s service) reaches(p pod) bool {
	for key, value := range s.Spec.Selector {
		if p.Metadata.Labels[key] != value {
			return false
		}
	}
	return len(s.Spec.Selector) > 0 && p.Status.PodIP != "" && (p.ready() || s.Spec.PublishNotReadyAddresses)
}

// publishNames lets a service's name stand for its pods, with no proxy between.
func (n *node) publishNames(pods []pod) {
	services, _ := get[list[service]](n.api, "/services")
	names := map[string][]string{}
	for _, s := range services.Items {
		for _, p := range pods {
			name := s.Metadata.Name
			if s.Spec.ClusterIP == "None" && p.Spec.Subdomain == name {
				name = p.Spec.Hostname + "." + name
			}
			if s.reaches(p) {
				names[p.Status.PodIP] = append(names[p.Status.PodIP], name)
			}
		}
	}
	n.publish(names)
}

func (p pod) path() string { return "/pods/" + p.Metadata.Name }

func (n *node) isDeleted(p pod) bool {
	now, _ := get[pod](n.api, p.path())
	return now.Metadata.UID != p.Metadata.UID || now.Metadata.DeletionTimestamp != ""
}

// tell ignores a refusal, which means that the pod has been deleted meanwhile.
func (n *node) tell(method, path, format string, args ...any) {
	_, _ = n.call(method, path, fmt.Sprintf(format, args...))
}

func (n *node) report(p pod, s *sandbox, phase string, ready bool) {
	const format = `{"metadata": {"uid": %q}, "status": {"phase": %q, "podIP": %q, "podIPs": [{"ip": %[3]q}],
		"conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %q}]}}`
	status := map[bool]string{true: "True", false: "False"}[ready]
	now := time.Now().Format(time.RFC3339)
	n.tell(http.MethodPatch, p.path()+"/status", format, p.Metadata.UID, phase, s.address, status, now)
}

func (n *node) runPod(ctx context.Context, p pod) {
	volumes, ok := n.volumesOf(p)
	for ; !ok || n.isStalled(p.Metadata.Name); volumes, ok = n.volumesOf(p) {
		if !rest(ctx) || n.isDeleted(p) {
			return
		}
	}
	n.tell(http.MethodPost, p.path()+"/binding", `{"metadata": {"name": %q}, "target": {"name": "only"}}`, p.Metadata.Name)
	s := n.newSandbox(p.Metadata.Name)
	n.report(p, s, "Pending", false)
	phase := n.runContainers(ctx, p, s, volumes)
	s.unplug()
	n.report(p, s, phase, false)
	for !n.isDeleted(p) && rest(ctx) {
	}
	n.tell(http.MethodDelete, p.path(), `{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, p.Metadata.UID)
}

// volumesOf returns a folder for each volume, if all exist. A claim that is made again is empty.
func (n *node) volumesOf(p pod) (folders map[string]string, ok bool) {
	folders = map[string]string{}
	for _, v := range p.Spec.Volumes {
		path := "/persistentvolumeclaims/" + v.PersistentVolumeClaim.ClaimName
		if v.ConfigMap.Name != "" {
			path = "/configmaps/" + v.ConfigMap.Name
		}
		source, found := get[object](n.api, path)
		if !found || source.Metadata.DeletionTimestamp != "" {
			return nil, false
		}
		folders[v.Name] = n.volume(source.Metadata.UID)
		for name, text := range source.Data {
			folders[v.Name] = n.volume(p.Metadata.UID + v.Name)
			n.check(os.WriteFile(folders[v.Name]+"/"+name, []byte(text), 0o644))
		}
	}
	return folders, true
}

func (n *node) prepare(p pod, s *sandbox, spec containerSpec, volumes map[string]string) container {
	mounts := map[string]string{}
	for _, mount := range spec.VolumeMounts {
		mounts[mount.MountPath] = volumes[mount.Name]
	}
	var env []string
	for _, v := range spec.Env {
		if label, ok := strings.CutPrefix(v.ValueFrom.FieldRef.FieldPath, "metadata.labels['"); ok {
			v.Value = p.Metadata.Labels[strings.TrimSuffix(label, "']")]
		}
		if ref := v.ValueFrom.SecretKeyRef; ref.Name != "" {
			secret, _ := get[object](n.api, "/secrets/"+ref.Name)
			value, err := base64.StdEncoding.DecodeString(secret.Data[ref.Key])
			n.check(err)
			v.Value = string(value)
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return s.newContainer(mounts, env)
}

func (spec containerSpec) commandLine() []string {
	return append([]string{"/usr/bin/paddock"}, spec.Args...)
}

// runContainers returns the pod's last phase. Nothing is restarted: a member that exits fails the test.
func (n *node) runContainers(ctx context.Context, p pod, s *sandbox, volumes map[string]string) (phase string) {
	for _, spec := range p.Spec.InitContainers {
		first := n.prepare(p, s, spec, volumes).run(spec.commandLine()...)
		<-first.exited
		if !first.ProcessState.Success() {
			n.t.Errorf("%s: %q failed", p.Metadata.Name, spec.Args)
		}
	}
	spec := p.Spec.Containers[0]
	c := n.prepare(p, s, spec, volumes)
	n.mu.Lock()
	n.containers[p.Metadata.Name] = c
	n.mu.Unlock()
	main := c.run(spec.commandLine()...)
	ready := false
	n.report(p, s, "Running", ready)
	for main.running() && !n.isDeleted(p) && rest(ctx) {
		if now := spec.passes(spec.LivenessProbe, s) && spec.passes(spec.ReadinessProbe, s); now != ready {
			ready = now
			n.report(p, s, "Running", ready)
		}
	}
	if !main.running() && p.Spec.RestartPolicy == "Always" {
		n.t.Errorf("%s exited by itself", p.Metadata.Name)
	}
	if hook := spec.Lifecycle.PreStop.Exec.Command; len(hook) > 0 && ctx.Err() == nil {
		select {
		case <-c.run(hook...).exited:
		case <-ctx.Done():
		}
	}
	_ = main.Process.Signal(syscall.SIGTERM) // it may have exited
	<-main.exited
	if main.ProcessState.Success() {
		return "Succeeded"
	}
	return "Failed"
}

func (spec containerSpec) passes(p probe, s *sandbox) bool {
	for _, port := range spec.Ports {
		if port.Name != p.HTTPGet.Port {
			continue
		}
		web := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := web.Get(fmt.Sprintf("http://%s:%d%s", s.address, port.ContainerPort, p.HTTPGet.Path))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	return p == probe{}
}
