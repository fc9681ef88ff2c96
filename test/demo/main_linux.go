// Command demo starts a pod before the network is up, without hnsgate and with it.
// Then a running pod loses its network, and doctor names it.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/isolate"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/node"
)

const (
	late  = 2 * time.Second
	width = 48
)

func main() {
	windows := flag.Bool("windows", false, "run the Windows binaries on the simulated node")
	inside := flag.String("inside", "", "play only the second part, with the plugins in this folder")
	flag.Parse()
	t := new(build.Script)
	defer t.Close()
	if *inside != "" {
		cutOffInNamespaces(t, *inside)
		return
	}

	isolate.Enter()
	fmt.Println("Building the plugins...")
	setUp := onLinux
	if *windows {
		setUp = onWindows
	}
	play, cutOff := setUp(t)
	fmt.Printf("A pod is created, and the network is up %s later.\n\n", late)
	without, with := play(false), play(true)

	left, right := column(`"type": "flannel"`, without), column(`"type": "flannel-win"`, with)
	for i := range max(len(left), len(right)) {
		left, right = append(left, ""), append(right, "")
		fmt.Println(strings.TrimRight(fmt.Sprintf("%-*s | %s", width, left[i], right[i]), " "))
	}
	if without.Err == "" || with.IP == "" {
		t.Fatalf("that is not the outcome that this demo is about")
	}
	fmt.Print("\nA running pod loses its network. Kubernetes does not notice, but doctor does.\n\n")
	cutOff()
}

func onLinux(t build.T) (play func(wrapped bool) agent.Result, cutOff func()) {
	n := local.New(t, "flannel", "host-local", "bridge", "flannel-win")
	fmt.Println("containerd's go-cni runs the real flannel and host-local plugins, on Linux.")
	return func(wrapped bool) agent.Result {
		build.Must(t, os.RemoveAll(n.Path("run")))
		n.Activate(n.Entry(map[bool]string{false: "flannel", true: "flannel-win"}[wrapped], ""))
		add := build.Go(func() agent.Result { return n.Call("ADD", "web") })
		time.Sleep(late)
		n.Write(local.SubnetFile, local.SubnetEnv)
		r := <-add
		r.Err = strings.ReplaceAll(r.Err, n.Path(""), "")
		return r
	}, func() { cutOffOnLinux(t, n.Bin) }
}

func onWindows(t build.T) (play func(wrapped bool) agent.Result, cutOff func()) {
	s := node.Deploy(t, node.RKE2Flannel)
	build.Program(t, "windows", "flannel-win")
	fmt.Println("containerd's go-cni runs the real flannel, win-overlay and host-local, under Wine with a simulated HNS.")
	return func(wrapped bool) agent.Result {
			s.Remove(node.SubnetFile)
			s.HNS.DeleteNetworks(hnssim.All)
			if wrapped {
				s.Wrap("")
			}
			add := s.Add("web")
			id := s.AddNetwork("")
			s.SetAdapter("Ethernet")
			time.Sleep(late / 2)
			s.HNS.SetManagementIP(id, node.IP)
			time.Sleep(late / 2)
			s.SetAdapter("Ethernet", node.IP+"/24")
			s.WriteFile()
			return <-add
		}, func() {
			doctor := func() agent.Output { return s.Run(s.Exe("flannel-win"), "doctor", "--brief") }
			showCutOff(t, doctor, "HNS loses the pod's endpoint", func() { s.HNS.DeleteEndpoints("web_") })
		}
}

func column(title string, r agent.Result) []string {
	lines := []string{title, strings.Repeat("-", width), fmt.Sprintf("ADD succeeded after %.2fs", r.Took().Seconds()), ""}
	text := "the pod has address " + r.IP
	if r.Err != "" {
		lines[2], text = fmt.Sprintf("ADD FAILED after %.2fs", r.Took().Seconds()), r.Err
	}
	for _, word := range strings.Fields(text) {
		if len(lines[len(lines)-1]+word) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += word + " "
	}
	return lines
}
