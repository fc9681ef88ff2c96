package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/containernetworking/cni/libcni"
	"github.com/vishvananda/netlink"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

func showCutOff(t build.T, doctor func() agent.Output, what string, cut func()) {
	const command = "$ flannel-win doctor --brief\n"
	before := doctor()
	cut()
	after := doctor()
	fmt.Printf("%s%s\n(%s)\n\n%[1]s%[4]s", command, before, what, after)
	if before.ExitCode != 0 || !strings.Contains(after.Stdout, "default/web") {
		t.Fatalf("that is not the outcome that this demo is about")
	}
}

// cutOffOnLinux runs this program again in a user namespace, where it may make links without root.
func cutOffOnLinux(t build.T, binDir string) {
	cmd := exec.Command("/proc/self/exe", "-inside", binDir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		fmt.Printf("This part needs user namespaces, which this machine does not allow (%v). make demo-windows shows it too.\n", err)
		return
	}
	build.Must(t, cmd.Wait())
}

func cutOffInNamespaces(t build.T, binDir string) {
	build.Must(t, syscall.Mount("none", "/var/lib", "tmpfs", 0, ""))
	defaultCache := libcni.CacheDir // where doctor looks
	n := local.New(t)
	n.Bin, libcni.CacheDir = binDir, defaultCache
	n.Write(local.SubnetFile, local.SubnetEnv)
	n.Activate(strings.Replace(n.Entry("flannel-win", ""), `"type": "host-local"`, `"type": "bridge"`, 1))

	pod := exec.Command("sleep", "60")
	pod.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	build.Must(t, pod.Start())
	var r agent.Result
	build.Must(t, n.Agent.Call(agent.Call{Verb: "ADD", Pod: "web", Netns: fmt.Sprintf("/proc/%d/ns/net", pod.Process.Pid)}, &r))
	if r.Err != "" {
		t.Fatalf("%s", r.Err)
	}
	doctor := func() agent.Output {
		return n.Wait(n.Start(agent.Command{Args: []string{filepath.Join(binDir, "flannel-win"), "doctor", "--brief", "--conf-dir", n.Conf, "--bin-dir", binDir}, Env: []string{"PATH="}}))
	}
	showCutOff(t, doctor, "the pod's link is deleted", func() {
		links, err := netlink.LinkList()
		build.Must(t, err)
		build.Must(t, netlink.LinkDel(links[slices.IndexFunc(links, func(l netlink.Link) bool { return l.Type() == "veth" })]))
	})
}
