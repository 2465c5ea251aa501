/** Rings of places and transitions with a token each, in Tina's format: `2 * count * length` nodes. */
export function rings(count, length) {
  const lines = [];
  for (let r = 0; r < count; r++) {
    lines.push(`pl p${r}_0 (1)`);
    for (let i = 0; i < length; i++) lines.push(`tr t${r}_${i} p${r}_${i} -> p${r}_${(i + 1) % length}`);
  }
  return lines.join("\n");
}
