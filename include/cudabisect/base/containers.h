/* Making structures and GLib's arrays and tables, and looping over those. */
#ifndef CUDABISECT_BASE_CONTAINERS_H
#define CUDABISECT_BASE_CONTAINERS_H

#include <glib.h>
#include <string.h>

/* A new `Type` with these initialisers, and zeros in the rest. Free it with g_free(). */
#define CB_NEW(Type, ...) ((Type *)memcpy(g_new(Type, 1), &(Type){ __VA_ARGS__ }, sizeof(Type)))

/* Appends such a `Type` to a GArray. */
#define CB_APPEND(array, Type, ...) g_array_append_vals(array, &(Type){ __VA_ARGS__ }, 1)

/* An array that calls `clear` with the address of each element that leaves it. */
static inline GArray *cb_array_new(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

/* A table that owns its keys, which are strings. `free_value` may be NULL. */
#define cb_table_new(free_value) g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value)

/* Runs the next statement with `Type *item` set to each pointer of a GPtrArray, or to the address
 * of each element of a GArray. NULL is the empty array. `break` and `continue` work as usual.
 * `array` is evaluated anew for each item, so the loop reaches items that it appends. */
#define CB_FOR_EACH(Type, item, array) CB_LOOP(Type, item, array, (array)->pdata[item##_index])
#define CB_FOR_EACH_STRUCT(Type, item, array)                                                      \
    CB_LOOP(Type, item, array, &g_array_index(array, Type, item##_index))

/* The outer loop runs once. It declares the index, since one `for` cannot declare two types. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `Type` and `item` form a declaration. */
#define CB_LOOP(Type, item, array, element)                                                        \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type * item; (array) && item##_index < (array)->len && (item = (element), TRUE);      \
             item##_index++)

/* The same with `void *key, *value` for each entry of a GHashTable, in no order. */
#define CB_FOR_EACH_ENTRY(key, value, table)                                                       \
    for (void *key, *value, *key##_iter = cb_each_start(&(GHashTableIter){ 0 }, table);            \
         key##_iter && g_hash_table_iter_next(key##_iter, &key, &value);)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *cb_each_start(GHashTableIter *iter, GHashTable *table)
{
    if (table)
        g_hash_table_iter_init(iter, table);
    return table ? iter : NULL;
}

#endif
