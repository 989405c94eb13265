find_library(PAM_LIBRARY pam REQUIRED)
bulkhead_part(pam USES base wire)
bulkhead_module(pam_bulkhead pam EXPORTS pam_sm_acct_mgmt pam_sm_open_session pam_sm_close_session
                LINKS ${PAM_LIBRARY})
