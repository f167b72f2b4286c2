/* Moves the members of a structure to and from a JSON object, as a table directs. */
#ifndef CUDABISECT_STORE_FIELDS_H
#define CUDABISECT_STORE_FIELDS_H

#include "cudabisect/base/json.h"

typedef enum {
    CB_FIELD_INTERNED,      /* const char *, interned */
    CB_FIELD_INTERNED_LIST, /* const char **, of interned strings */
    CB_FIELD_TEXT,          /* char * */
    CB_FIELD_LIST,          /* char **, NULL-terminated */
    CB_FIELD_ARRAY,         /* GPtrArray of char *; never NULL */
    CB_FIELD_FAILURE,       /* const CbFailure *, as its signature */
    CB_FIELD_COUNT,         /* guint */
    CB_FIELD_SIZE,          /* guint64 */
    CB_FIELD_REAL,          /* double, not negative */
    CB_FIELD_BOOL,          /* gboolean */
} CbFieldKind;

/* A table ends with a NULL key. */
typedef struct {
    const char *key;
    CbFieldKind kind;
    size_t offset;
} CbField;

/* Members that are NULL, zero or false are left out. */
void cb_fields_write(cJSON *object, const CbField *fields, const void *structure);

/* Replaces the members that `object` has. FALSE if one has the wrong type; the structure can still
 * be freed. */
gboolean cb_fields_read(const cJSON *object, const CbField *fields, void *structure);

/* JSON must be UTF-8, but paths and flags need not be. Other text becomes {"base64": ...}. */
cJSON *cb_field_from_text(const char *text);                              /* NULL for NULL */
void cb_field_add_text(cJSON *object, const char *key, const char *text); /* unless NULL */

/* NULL if `value` is not text. The first is for the caller to free; the second is interned. */
char *cb_field_to_text(const cJSON *value);
const char *cb_field_to_interned(const cJSON *value);

/* FALSE if `value` is not a number from 0 to G_MAXINT. */
gboolean cb_field_to_count(const cJSON *value, guint *count);

/* The member `key`, or NULL if it is absent or null. */
const cJSON *cb_field_get(const cJSON *object, const char *key);

#endif
