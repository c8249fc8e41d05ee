#!/bin/sh
# embed.sh FOLDER MIGRATION...: writes C that holds those SQL files of the folder, in that order.
set -eu

folder=$1
shift

as_c_string() {
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' "$@"
}

# Without the parentheses, clang takes a migration of two lines for a missing comma.
echo '#include "store/backend.h"'
echo 'const char *const schema_sqlite_migrations[] = {'
for migration; do
    echo '('
    as_c_string "$folder/$migration"
    echo '),'
done
echo '};'
echo 'const char *const schema_postgresql_migrations[] = {'
for migration; do
    echo '('
    # Outside a pipeline, so that a failure ends this script.
    shared=$("${AWK:-awk}" -f "$folder/postgresql/translate.awk" "$folder/$migration")
    printf '%s\n' "$shared" | as_c_string
    as_c_string "$folder/postgresql/$migration"
    echo '),'
done
echo '};'
echo "const int schema_version = $#;"
