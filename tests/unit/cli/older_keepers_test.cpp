#include "front/cli/run/older_keepers.h"

#include "base/environment.h"
#include "model/node_protocol.h"
#include "one_job.h"

namespace bulkhead::front {
namespace {

using Warnings = std::vector<std::string>;

class OlderKeepers : public OneJob {
 protected:
  OlderKeepers() {
    start();
    shares_of(view_.job).front().gpus = {0, 1};
    step_.shares = shares_of(view_.job);
    step_.lists_gpus = true;
  }

  Result<Warnings> adapt() { return adapt_to_keepers(request_, view_.job, step_); }

  AttachStep request_;
  Step step_;
};

TEST_F(OlderKeepers, GetAnOrdinaryStepInTheirOwnTerms) {
  request_.own_variables = {"SRUN_DEBUG=3", "SLURM_JOB_NAME=" + spec_->name};
  request_.memory_binding = "none";
  request_.tres_binding = "gres/gpu:map:1,0";
  EXPECT_EQ(adapt().value(), Warnings());
  EXPECT_EQ(find_variable(request_.environment, "SRUN_DEBUG"), "3");
  EXPECT_EQ(find_variable(request_.environment, "SLURM_GPU_BIND"), "map_gpu:1,0");
}

TEST_F(OlderKeepers, IgnoreNoOptionInSilence) {
  request_.own_variables = {"SLURM_JOB_NAME=other"};
  request_.memory_binding = "local";
  request_.tres_binding = "gres/gpu:verbose,closest";
  request_.log = HelperLog::kDebug;
  EXPECT_EQ(adapt().value().size(), 5U);
  view_.job.run->keeper_abilities = kAllAbilities;
  EXPECT_EQ(adapt().value(), Warnings());
}

TEST_F(OlderKeepers, RunAStepWithoutGpusAsBeforeButNotInSilence) {
  step_.shares.front().gpus.clear();
  EXPECT_EQ(adapt().value().size(), 1U);
  view_.job.run->keeper_abilities = kAllAbilities;
  EXPECT_EQ(adapt().value(), Warnings());
}

TEST_F(OlderKeepers, GetNoPartOfAHeterogeneousStep) {
  request_.world = {{"n1", {0}}, {"n2", {1}}};
  EXPECT_FALSE(adapt());
}

}  // namespace
}  // namespace bulkhead::front
