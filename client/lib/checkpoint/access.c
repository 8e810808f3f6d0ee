/* Who may read a checkpoint: this account and those of the workers that write it, whatever the umask.
 *
 * Mode bits cannot say that where the accounts differ, since any group that has both may have others. So a folder gets
 * an access control list, and the same as its default list, which the files that anyone makes in it inherit. */
#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "client/lib/checkpoint/state.h"

#define EVERY_RIGHT (ACL_READ | ACL_WRITE | ACL_EXECUTE)

bool checkpoints_learn_account(shoal_checkpoints_t *self, uint32_t account) {
    if (!self->accounts.count)
        VEC_PUSH(&self->accounts, geteuid());
    size_t at = 0;
    while (at < self->accounts.count && self->accounts.items[at] < account)
        at++;
    if (at < self->accounts.count && self->accounts.items[at] == account)
        return false;
    VEC_PUSH(&self->accounts, account);
    uint32_t *place = &self->accounts.items[at];
    memmove(place + 1, place, (self->accounts.count - 1 - at) * sizeof *place);
    *place = account;
    return true;
}

static void add_entry(text_t *list, uint16_t tag, uint16_t rights, uint32_t id) {
    struct posix_acl_xattr_entry entry = {htole16(tag), htole16(rights), htole32(id)};
    text_append(list, &entry, sizeof entry);
}

/* Returns 0 or an errno. */
static int admit_accounts(const shoal_checkpoints_t *self, int folder) {
    text_t list = {0};
    struct posix_acl_xattr_header header = {htole32(POSIX_ACL_XATTR_VERSION)};
    text_append(&list, &header, sizeof header);
    add_entry(&list, ACL_USER_OBJ, EVERY_RIGHT, (uint32_t)ACL_UNDEFINED_ID);
    VEC_EACH (account, &self->accounts)
        add_entry(&list, ACL_USER, EVERY_RIGHT, *account);
    add_entry(&list, ACL_GROUP_OBJ, 0, (uint32_t)ACL_UNDEFINED_ID);
    add_entry(&list, ACL_MASK, EVERY_RIGHT, (uint32_t)ACL_UNDEFINED_ID);
    add_entry(&list, ACL_OTHER, 0, (uint32_t)ACL_UNDEFINED_ID);
    bool is_set = fsetxattr(folder, "system.posix_acl_default", list.data, list.size, 0) == 0 &&
                  fsetxattr(folder, "system.posix_acl_access", list.data, list.size, 0) == 0;
    int error = is_set ? 0 : errno;
    text_free(&list);
    return error;
}

void checkpoints_restrict(shoal_checkpoints_t *self, int folder) {
    /* Group quotas rest on the set-group-ID bit. A failure is that of a file system whose mount decides the modes. */
    struct stat info;
    if (fstat(folder, &info) == 0)
        fchmod(folder, S_IRWXU | (info.st_mode & S_ISGID));
    int error = self->options.by_workers && self->accounts.count > 1 ? admit_accounts(self, folder) : 0;
    if (!error)
        return;
    self->options.by_workers = false;
    checkpoints_notice(self,
                       "the workers run as another account, and %s takes no access control list to let them in (%s); "
                       "so this client writes the checkpoints, which is slower",
                       self->options.folder, strerror(error));
}
