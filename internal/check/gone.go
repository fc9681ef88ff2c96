package check

import (
	"context"
	"fmt"
)

// Gone are the checks of a teardown, which waits for things to be absent. They never hold a pod.
var Gone = []Check{
	{Name: HNSAnswers, Means: "HNS answers", Reads: HNS, Applies: (*Look).usesHNS, Run: (*Look).hnsAnswers},
	{Name: Network, Means: "no network of that name", BuildsOn: HNSAnswers, Reads: HNS, WakesOn: NetworkChange, Applies: (*Look).usesHNS, Run: (*Look).networkIsGone},
	{Name: Network, Means: "no link of that name", Reads: Adapters, Applies: (*Look).usesLink, Run: (*Look).linkIsGone},
	{Name: "node-ip", Means: "no adapter holds the IP", Reads: Adapters, WakesOn: AddressChange,
		Applies: func(l *Look) bool { return l.Needs.NodeIP.IsValid() }, Run: (*Look).addressIsGone},
}

const notGoneYet = "whatever should remove it has not done so"

func (l *Look) networkIsGone(context.Context) Result {
	if l.Network.Name != "" {
		return Fail(Mismatch, l.networkTitle()+" still exists", notGoneYet)
	}
	return Hold(l.networkTitle() + " is gone")
}

func (l *Look) linkIsGone(ctx context.Context) Result {
	if link, err := l.link(ctx); err != nil {
		return adaptersUnread(err)
	} else if link.Name != "" {
		return Fail(Mismatch, "link "+link.Name+" still exists", notGoneYet)
	}
	return Hold("link " + l.Needs.Link + " is gone")
}

func (l *Look) addressIsGone(ctx context.Context) Result {
	adapters, err := l.Adapters(ctx)
	if err != nil {
		return adaptersUnread(err)
	}
	if holders, _ := holding(adapters, l.Needs.NodeIP); len(holders) > 0 {
		return Fail(Mismatch, fmt.Sprintf("%s still holds %s", holders[0].Name, describeIP(l.Needs.NodeIP)), notGoneYet)
	}
	return Hold("no adapter holds " + describeIP(l.Needs.NodeIP))
}
