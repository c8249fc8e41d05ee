#!/bin/sh
# embed.sh FOLDER NAME...: writes C that holds these files of the folder.
set -eu

folder=$1
shift
echo '#include "http/web_files.h"'
echo 'const struct web_file web_files[] = {'
for name in "$@"; do
    size=$(wc -c <"$folder/$name")
    echo "{\"$name\", {(const uint8_t[]){"
    od -An -v -tu1 "$folder/$name" | sed 's/[0-9][0-9]*/&,/g'
    echo "}, $size}},"
done
echo '{0}};'
