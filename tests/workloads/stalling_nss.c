// A directory server as an NSS module, "stalling". It knows the users ldap0 to ldap99, with ids
// from 70000. A look-up of one waits while $STALLS/NAME exists, and every list of groups waits
// while $STALLS/groups does. Each that waits leaves a file NAME.waiting there.
#include <fcntl.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_ID = 70000, USERS = 100 };

static void stall(const char* name) {
  const char* directory = getenv("STALLS");
  if (directory == NULL) return;
  char path[512];
  char mark[600];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  snprintf(mark, sizeof mark, "%s.waiting", path);
  if (access(path, F_OK) == 0) close(open(mark, O_WRONLY | O_CREAT, 0666));
  while (access(path, F_OK) == 0) usleep(100000);
}

enum nss_status _nss_stalling_getpwuid_r(uid_t uid, struct passwd* user, char* buffer, size_t size,
                                         int* error) {
  (void)error;
  if (uid < FIRST_ID || uid >= FIRST_ID + USERS) return NSS_STATUS_NOTFOUND;
  snprintf(buffer, size, "ldap%u", uid - FIRST_ID);
  stall(buffer);
  *user = (struct passwd){buffer, "x", uid, uid, "", "/", "/bin/sh"};
  return NSS_STATUS_SUCCESS;
}

enum nss_status _nss_stalling_initgroups_dyn(const char* user, gid_t group, long* start, long* size,
                                             gid_t** groups, long limit, int* error) {
  (void)user, (void)group, (void)start, (void)size, (void)groups, (void)limit, (void)error;
  stall("groups");
  return NSS_STATUS_NOTFOUND;
}
