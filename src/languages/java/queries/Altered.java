/**
 * Alters a value within its type. A `Result` mutant passes one value through tw_altered.
 * The methods are copied into the mutated class, so they import nothing and need only Java 8.
 */
final class Altered {
  @SuppressWarnings("unchecked")
  static <T> T tw_altered(T value) {
    try {
      return (T) tw_alter(value, 0);
    } catch (java.lang.ReflectiveOperationException | java.lang.RuntimeException unalterable) {
      return value;
    }
  }

  @SuppressWarnings({"unchecked", "rawtypes"})
  static java.lang.Object tw_alter(java.lang.Object v, int depth) throws java.lang.ReflectiveOperationException {
    if (v == null || depth > 4) return v;
    if (v instanceof Boolean) return !(Boolean) v;
    if (v instanceof Integer) return (Integer) v + 1;
    if (v instanceof Long) return (Long) v + 1;
    if (v instanceof Double) return (Double) v + 1;
    if (v instanceof Float) return (Float) v + 1;
    if (v instanceof Short) return (short) ((Short) v + 1);
    if (v instanceof Byte) return (byte) ((Byte) v + 1);
    if (v instanceof Character) return (char) ((Character) v + 1);
    if (v instanceof String) return v + "X";
    if (v instanceof StringBuilder) return new StringBuilder(v + "X");
    if (v instanceof java.math.BigDecimal) return ((java.math.BigDecimal) v).add(java.math.BigDecimal.ONE);
    if (v instanceof java.math.BigInteger) return ((java.math.BigInteger) v).add(java.math.BigInteger.ONE);
    if (v instanceof java.time.Duration) return ((java.time.Duration) v).plusSeconds(1);
    if (v instanceof java.time.temporal.Temporal) {
      return ((java.time.temporal.Temporal) v).plus(1, java.time.temporal.ChronoUnit.DAYS);
    }
    if (v instanceof java.util.Optional) return ((java.util.Optional<?>) v).map(item -> tw_altered(item));
    if (v instanceof java.util.stream.Stream) return ((java.util.stream.Stream<?>) v).map(item -> tw_altered(item));
    if (v instanceof Enum) {
      java.lang.Object[] members = ((Enum) v).getDeclaringClass().getEnumConstants();
      return members[(((Enum) v).ordinal() + 1) % members.length];
    }
    if (v instanceof java.util.List || v instanceof java.util.Set) {
      java.util.Collection items = v instanceof java.util.Set ? new java.util.LinkedHashSet() : new java.util.ArrayList();
      for (java.lang.Object item : (java.util.Collection) v) items.add(tw_alter(item, depth + 1));
      return items.isEmpty() ? v : items;
    }
    if (v instanceof java.util.Map) {
      java.util.Map items = new java.util.LinkedHashMap((java.util.Map) v);
      for (java.lang.Object key : ((java.util.Map) v).keySet()) items.put(key, tw_alter(items.get(key), depth + 1));
      return items.isEmpty() ? v : items;
    }
    if (v.getClass().isArray()) {
      int length = java.lang.reflect.Array.getLength(v);
      java.lang.Object items = java.lang.reflect.Array.newInstance(v.getClass().getComponentType(), Math.max(length, 1));
      for (int i = 0; i < length; i++) {
        java.lang.reflect.Array.set(items, i, tw_alter(java.lang.reflect.Array.get(v, i), depth + 1));
      }
      return items;
    }
    if (v.getClass().getName().startsWith("java.")) return v;
    // A record, or a class like one: its constructor takes its fields, in order.
    java.util.List<java.lang.Class<?>> types = new java.util.ArrayList<>();
    java.util.List<java.lang.Object> values = new java.util.ArrayList<>();
    for (java.lang.reflect.Field field : v.getClass().getDeclaredFields()) {
      if (java.lang.reflect.Modifier.isStatic(field.getModifiers())) continue;
      field.setAccessible(true);
      types.add(field.getType());
      values.add(tw_alter(field.get(v), depth + 1));
    }
    if (types.isEmpty()) return v;
    try {
      java.lang.reflect.Constructor<?> maker = v.getClass().getDeclaredConstructor(types.toArray(new java.lang.Class<?>[0]));
      maker.setAccessible(true);
      return maker.newInstance(values.toArray());
    } catch (java.lang.ReflectiveOperationException refused) {
      return v;
    }
  }
}
