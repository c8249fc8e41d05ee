// What differs between the kinds of stream.

/**
 * @typedef {object} Kind
 * @property {(app: string | null) => string} label
 * @property {string} [format] the merge option that chooses it
 * @property {boolean} [code] only registered code gives its methods their names
 * @property {Array<keyof Totals>} figures what its selections count
 * @property {string} [unit] what holds its methods, if it has selections to explore and compare
 * @property {string} [group] what names a group of them within that
 * @property {string} [example] of what to search for
 */

const ART = { unit: "Jar", group: "Java package", example: "String.length or Ljava/lang/" };

/** @type {Record<string, Kind>} */
const KINDS = {
  boot: {
    ...ART,
    label: (app) => (app ? `boot image: ${app}` : "boot image"),
    code: true,
    figures: ["methods", "classes", "preloaded_classes", "code_bytes"],
  },
  regular: {
    ...ART,
    label: (app) => app || "unnamed app",
    code: true,
    figures: ["methods", "classes", "code_bytes"],
  },
  mono: {
    label: (app) => (app ? `Mono: ${app}` : "Mono"),
    format: "aprof",
    figures: ["methods"],
    unit: "Assembly",
    group: "Namespace",
    example: "String:Concat",
  },
};

/**
 * A kind that is not listed, such as simpleperf, has results but no selections to explore.
 * @param {string} name
 * @returns {Kind}
 */
export function kindOf(name) {
  /** @type {Kind["label"]} */
  const label = (app) => (app ? `${name}: ${app}` : name);
  return KINDS[name] ?? { label, format: name, figures: ["methods"] };
}

/** @param {StreamKey} stream */
export function streamName({ kind, package: app, also_package: others = [] }) {
  return kindOf(kind).label([...new Set([app, ...others])].filter(Boolean).join(", "));
}

/**
 * Whether a result has lists of names to explore and compare. Without code, ART's have none.
 * @param {Result} result
 */
export const hasNames = (result) =>
  Boolean(kindOf(result.kind).unit) && !result.file.endsWith(".prof");

/**
 * The file by which questions know the selection that a result's file comes from.
 * @param {string} file
 */
export const selectingFile = (file) => file
  .replace(/(^|\/)(art\.)?(preloaded-classes|boot-image-profile\.txt)$/, "$1boot-image-profile.txt")
  .replace(/(^|\/)startup-prof\.txt$/, "$1baseline-prof.txt");

/** @param {StreamKey} stream */
export const hasClasses = (stream) => kindOf(stream.kind).figures.includes("classes");

/**
 * The options by which the API names a stream.
 * @param {string} build
 * @param {StreamKey} stream
 */
export function streamOptions(build, { kind, package: app }) {
  const { format } = kindOf(kind);
  const sort = format ? { format } : { boot_image_merge: kind === "boot" };
  return { build, package: app || undefined, ...sort };
}
