// Checks and answers what the job's owner asks of its keeper: srun, sattach, sbcast, logins.
#pragma once

#include <map>

#include "node/keeper/steps.h"

namespace bulkhead::node::inline keeper {

class UserRequests {
 public:
  UserRequests(const JobSetting& setting, Compartment& compartment, Steps& steps, SpoolNotes& spool,
               Uplink& uplink)
      : setting_(setting),
        compartment_(compartment),
        steps_(steps),
        spool_(spool),
        uplink_(uplink) {}

  // srun may be quicker than the grant of its step, and is answered after that.
  void attach(SrunAttachment attachment);
  void note_grant(StepId step);
  void visit(const VisitFor& visit, std::vector<Fd> descriptors);
  void admit_login(const AdoptFor& login, std::vector<Fd> descriptors);

 private:
  Reply admit_viewer(StepId step, std::vector<Fd> sockets);
  Reply start_copy(const CopyFile& request, const std::vector<Fd>& descriptors);

  const JobSetting& setting_;
  Compartment& compartment_;
  Steps& steps_;
  SpoolNotes& spool_;
  Uplink& uplink_;
  std::map<StepId, SrunAttachment> early_attachments_;
};

}  // namespace bulkhead::node::inline keeper
