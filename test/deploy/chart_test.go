//go:build kubernetes && linux

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

const serviceAddress = "paddock:2181"

func installChart(t *testing.T) operator {
	o := operator{startNode(t)}
	o.sh("helm install paddock deploy/chart" + helmWaits)
	o.awaitVoters(3)
	return o
}

func TestChartRendersAndRefuses(t *testing.T) {
	output(t, "helm", "lint", "--strict", "deploy/chart")
	if output(t, "deploy/manifest.sh") != read(t, root+"deploy/kubernetes.yaml") {
		t.Error("deploy/kubernetes.yaml is not what the chart gives: run make manifest")
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	must(t, os.WriteFile(values, []byte("config: {jute.maxbuffer: 4194304}"), 0o600))
	out := output(t, "helm", "template", "paddock", "deploy/chart", "-f", values)
	if !strings.Contains(out, "jute.maxbuffer=4194304\n") {
		t.Errorf("a large number is mangled in\n%s", out)
	}
	for values, want := range map[string]string{
		"replicas=0":                           "replicas",
		"replicaCount=5":                       "replicaCount",
		"config.dataDir=/data":                 "the chart sets dataDir",
		`config.4lw\.commands\.whitelist=srvr`: "must have conf",
		"restore.file=monday.backup":           "needs backup.claim",
	} {
		refused(t, "helm template paddock deploy/chart --set "+values, want)
	}
}

func TestReplicasResizeTheEnsemble(t *testing.T) {
	if !isolate(t) {
		return
	}
	o := installChart(t)
	b := startBystander(t, serviceAddress)
	first := o.containerOf("paddock-0").address
	// The last step uses the volumes that removed members have left.
	for _, count := range []int{5, 3, 1, 3} {
		o.upgrade(fmt.Sprint("replicas=", count))
		o.awaitVoters(count)
	}
	o.sh("helm rollback paddock" + helmWaits)
	o.awaitVoters(1)
	if o.containerOf("paddock-0").address != first {
		t.Error("a resize restarted a member that stays")
	}
	b.finish()
	b.wantNoClientAddresses()
}

func TestRolloutWaitsForALowerPod(t *testing.T) {
	if !isolate(t) {
		return
	}
	o := installChart(t)
	b := startBystander(t, serviceAddress)
	o.takeDown("paddock-0")
	held := o.containerOf("paddock-2")
	o.sh("helm upgrade paddock deploy/chart --reuse-values --set config.tickTime=3000")
	eventually(t, "the hook holds paddock-2", func() bool { return held.logged("the quorum needs this server") })
	b.awaitWrites(400) // longer than the hook takes to settle
	if o.containerOf("paddock-2").address != held.address {
		t.Error("paddock-2 was restarted while the quorum needed it")
	}
	o.stall("")
	o.sh("kubectl rollout status statefulset paddock --timeout 3m")
	o.awaitVoters(3)
	b.finish()

	o.takeDown("paddock-0")
	o.sh("helm uninstall paddock")
	o.sh("kubectl wait --for=delete pod/paddock-1 pod/paddock-2 --timeout 2m")
}

func TestLostVolumesHeal(t *testing.T) {
	if !isolate(t) {
		return
	}
	o := installChart(t)
	b := startBystander(t, serviceAddress)
	for i, claims := range []string{"log-paddock-0", "data-paddock-1", "data-paddock-2 log-paddock-2"} {
		name := fmt.Sprint("paddock-", i)
		o.sh("kubectl delete pvc --wait=false " + claims)
		o.sh("kubectl delete pod " + name)
		o.awaitVoters(3)
		if rejoined := o.containerOf(name).logged("The log is lost"); rejoined != (i == 0) {
			t.Errorf("without %s, rejoin acted: %v", claims, rejoined)
		}
	}
	b.finish()
}

func TestBackupAndRestoreJobs(t *testing.T) {
	if !isolate(t) {
		return
	}
	o := installChart(t)
	refused(t, "helm install other deploy/chart --set backup.claim=backups,restore.file=f", "install without restore.file")
	o.tell("POST", "/persistentvolumeclaims", `{"metadata": {"name": "backups"},
		"spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}}`)
	o.upgrade("backup.claim=backups,backup.keep=1,backup.schedule=@yearly")
	c := servertest.Connect(t, serviceAddress)
	for _, name := range []string{"first", "second"} {
		_, err := c.Create(t.Context(), "/"+name, nil)
		must(t, err)
		o.sh("kubectl create job --from=cronjob/paddock-backup " + name)
		o.sh("kubectl wait --for=condition=complete --timeout 3m job/" + name)
	}
	must(t, c.Delete(t.Context(), "/first", 0))
	_, err := c.Create(t.Context(), "/later", nil)
	must(t, err)
	claim, _ := get[object](o.api, "/persistentvolumeclaims/backups")
	files, err := os.ReadDir(o.volume(claim.Metadata.UID))
	if err != nil || len(files) != 1 {
		t.Fatalf("the claim holds %v, %v", files, err)
	}
	wantRoot := func(want ...string) {
		t.Helper()
		o.awaitVoters(3)
		for i := range 3 {
			address := o.containerOf(fmt.Sprint("paddock-", i)).address + ":2181"
			if names, err := servertest.Connect(t, address).Children(t.Context(), "/"); !slices.Equal(names, want) {
				t.Fatalf("paddock-%d has %q, %v", i, names, err)
			}
		}
	}

	b := startBystander(t, serviceAddress)
	before := o.containerOf("paddock-0").address
	refused(t, "helm upgrade paddock deploy/chart --reuse-values --set restore.file=misspelt", "paddock-verify")
	o.upgrade("backup.keep=2") // the refused value is not reused
	b.finish()
	must(t, b.client.Close())
	if o.containerOf("paddock-0").address != before {
		t.Error("a misspelt file stopped the ensemble")
	}

	o.sh("helm upgrade paddock deploy/chart --reuse-values --no-hooks --set restore.file=misspelt")
	o.sh("kubectl wait --for=delete pod -l app.kubernetes.io/name=paddock --timeout 2m")
	o.sh("kubectl wait --for=jsonpath={.status.failed} job -l app.kubernetes.io/name=paddock-restore --timeout 2m")
	o.upgrade("restore.file=")
	wantRoot("later", "second", "zookeeper")

	o.takeDown("paddock-0")
	o.upgrade("restore.file=" + files[0].Name())
	o.stall("")
	o.upgrade("restore.file=")
	wantRoot("first", "second", "zookeeper")

	_, err = servertest.Connect(t, serviceAddress).Create(t.Context(), "/since", nil)
	must(t, err)
	refused(t, "helm rollback paddock", "would restore a backup over the data")
	o.sh("helm rollback paddock" + helmWaits) // the refused one counts as a revision
	o.upgrade("backup.keep=3")
	wantRoot("first", "second", "since", "zookeeper")
}

func TestManifestUpgradesTheFirstRelease(t *testing.T) {
	if os.Getenv(releasedBinary) == "" {
		t.Setenv("CGO_ENABLED", "0")
		t.Setenv(releasedBinary, processtest.BuildFirstRelease(t))
	}
	if !isolate(t) {
		return
	}
	o := operator{startNode(t)}
	must(t, os.WriteFile("/run/released.yaml", []byte(o.sh("git show 12f8fae:deploy/kubernetes.yaml")), 0o600))
	digest := client.DigestACL(0, "super", "secret").ID
	o.sh("kubectl create secret generic paddock --from-literal=auth=super:secret --from-literal=superDigest=" + digest)
	built := o.binary.Swap(new(os.Getenv(releasedBinary)))
	o.sh("kubectl apply -f /run/released.yaml")
	o.awaitVoters(3)
	b := startBystander(t, serviceAddress)

	o.binary.Store(built)
	o.sh("kubectl apply --validate=strict -f deploy/kubernetes.yaml")
	o.sh("kubectl rollout status statefulset paddock --timeout 3m")
	o.sh("kubectl wait --for=condition=complete job -l app.kubernetes.io/name=paddock-members --timeout 3m")
	o.awaitVoters(3)
	b.finish()
	b.wantNoClientAddresses()
}
