// What the server shows to those who watch, with no commit: events, tokens, and what only the nodes
// know, which is a running job's use and a node's ledger.
#pragma once

#include <string>

#include "control/server/callers.h"
#include "control/server/event_feed.h"
#include "control/server/inquiries.h"
#include "control/server/samples.h"
#include "control/server/tokens.h"

namespace bulkhead::control::inline server {

class Observations {
 public:
  Observations(EventLoop& loop, const ServerSettings& settings, Term& term, Agents& agents,
               Callers& callers, Tokens& tokens)
      : settings_(settings),
        term_(term),
        agents_(agents),
        callers_(callers),
        tokens_(tokens),
        inquiries_(loop),
        events_(loop, callers) {}

  void answer(const Asked& asked, const Observation& request, const Controller& controller);
  void take_samples(const std::string& node, const UseSamples& message,
                    const Controller& controller);

  Inquiries& inquiries() { return inquiries_; }
  Samples& samples() { return samples_; }
  EventFeed& events() { return events_; }

 private:
  void read_timeline(ClientId asker, const Sight& sight, const ReadTimeline& request);
  void show_ledger(ClientId asker, const Sight& sight, const ShowLedger& request);
  void inquire(ClientId asker, const decltype(NodeQuestion::body)& body,
               Inquiries::Inquiry inquiry);

  const ServerSettings& settings_;
  Term& term_;
  Agents& agents_;
  Callers& callers_;
  Tokens& tokens_;
  Inquiries inquiries_;
  Samples samples_;
  EventFeed events_;
};

}  // namespace bulkhead::control::inline server
