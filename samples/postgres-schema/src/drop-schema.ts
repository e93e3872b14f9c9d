import { escapeLiteral as literal } from 'pg';

/**
 * A statement that drops a schema with all that is in it. CASCADE alone would also drop whatever depends on it in other
 * schemas, such as another tenant's view, so the statement fails while there is any, and names it.
 */
export function dropSchema(name: string): string {
  return `DO ${literal(`
    DECLARE
      target text := ${literal(name)};
      target_id oid := (SELECT oid FROM pg_namespace WHERE nspname = target);
      relation regclass;
      others text;
    BEGIN
      -- So that nobody builds on a table between the check and the drop.
      FOR relation IN SELECT oid FROM pg_class WHERE relnamespace = target_id AND relkind IN ('r', 'p') LOOP
        EXECUTE format('LOCK TABLE ONLY %s', relation);
      END LOOP;

      WITH RECURSIVE dropped (classid, objid) AS (
        SELECT 'pg_namespace'::regclass::oid, target_id
        UNION
        SELECT d.classid, d.objid FROM pg_depend d JOIN dropped ON (d.refclassid, d.refobjid) = (dropped.classid, dropped.objid)
      )
      SELECT string_agg(DISTINCT item.type || ' ' || item.identity, ', ') INTO others
      FROM dropped
      CROSS JOIN pg_identify_object(dropped.classid, dropped.objid, 0) item
      -- A view's rule, a trigger or a default has no schema, and goes by that of its table.
      LEFT JOIN pg_depend d ON item.schema IS NULL AND (d.classid, d.objid) = (dropped.classid, dropped.objid) AND d.deptype IN ('a', 'i')
      LEFT JOIN pg_identify_object(d.refclassid, d.refobjid, 0) parent ON true
      WHERE coalesce(item.schema, parent.schema) NOT IN (target, quote_ident(target))
        AND coalesce(item.schema, parent.schema) !~ '^pg_(toast|temp)';

      IF others IS NOT NULL THEN
        RAISE EXCEPTION 'objects in other schemas depend on it: %', others;
      END IF;
      EXECUTE format('DROP SCHEMA %I CASCADE', target);
    END`)}`;
}
